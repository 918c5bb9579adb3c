// Rewrites a kernel for another size along one of its axes; see tile_axes.h.
#pragma once

#include "passes/grid/tile_axes.h"

namespace tirc::passes {

// `stmt` with tiles of `size`. Wherever a position on the axis is more than an index into a tile,
// `shift` is added to it, and `counter` replaces the counter. Storages keep their ids.
Stmt with_tile_size(const Stmt& stmt, const TileAxis& axis, int64_t size, const Expr& shift,
                    const Expr& counter);

// A kernel that does the same with tiles of `size`, which the axis must allow.
Stmt resize_tiles(const Stmt& kernel, const TileAxis& axis, int64_t size);

// Ends a series of resizings. An id must name one storage in all of a function, and another variant
// of the kernel may have been resized from the same tiles.
Stmt with_new_storage_ids(const Stmt& kernel);

// A kernel that may be resized cannot see its layouts, and they fit only the author's sizes.
Stmt without_layouts(const Stmt& kernel);

}  // namespace tirc::passes
