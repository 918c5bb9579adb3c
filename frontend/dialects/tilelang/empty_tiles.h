// A factory often allocates for all its variants, so a tile may go unused or have an extent of
// zero.
#pragma once

#include "ir/function.h"

namespace tirc::tilelang {

bool has_no_element(const ir::Exprs& extents);
// Removes the statements that work on no element, and then the tiles that nothing uses. It is an
// error if a tile with no element remains.
void drop_empty_tiles(ir::Function& function);

}  // namespace tirc::tilelang
