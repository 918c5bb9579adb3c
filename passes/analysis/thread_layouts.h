// Layouts that spread a tile over threads.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// The layout with these thread digits, and slots for all that they leave out; null if they overlap.
std::optional<Layout> complete_layout(const Shape& shape, const Digits& thread);
// The same threads, for the transposed matrix.
Layout flipped(const Layout& layout);

// Gives each thread runs of `run` elements along `dim`, and neighbouring threads neighbouring runs.
// Unless it is 0, no more than `most_lanes` threads lie along `dim` where the shape allows that.
Layout coalesced_layout(const Shape& shape, int threads, int dim, int run, int most_lanes = 0);

// How the warps of a thread set divide a matrix product. Any further warps replicate.
struct WarpGrid {
  int rows = 1;
  int columns = 1;
};

// Every division of a `shape` accumulator among `threads` into whole 16x8 tiles.
std::vector<WarpGrid> warp_grids(const Shape& shape, int threads);
// The accumulator of both mma.sync and wgmma. Warps take turns at bands of 16 rows, and each has
// one block of columns, so four consecutive warps form a wgmma tile wherever `rows` is a multiple
// of 4.
Layout accumulator_layout(const Shape& shape, WarpGrid grid, int threads);
// The grid whose accumulator puts each element in the same threads as `layout` does.
std::optional<WarpGrid> find_warp_grid(const Layout& layout);
// An operand in registers, with its contracted dimension at `k_dim`.
Layout operand_layout(const Shape& shape, Type type, int k_dim, bool is_a, WarpGrid grid,
                      int threads);

// The uint16 words of mma.sp's metadata, for operands of `type`. Each instruction takes two of a
// thread's.
Layout metadata_layout(const Shape& shape, Type type, WarpGrid grid, int threads);

// This thread's register `slot` of a fragment. Only the slot of an element counts once layouts are
// settled, so the indices are those that it has in the first thread.
Exprs slot_indices(const Layout& layout, int64_t slot);

// A Parallel loop in which every thread of the set runs `count` independent pieces.
Stmt for_each_piece(const Site& site, int64_t count, const Location& location,
                    FunctionRef<Stmt(const Expr& piece)> body);

}  // namespace tirc::passes
