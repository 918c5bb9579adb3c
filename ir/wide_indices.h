// Computes indices into global memory in int64, from their leaves up.
#pragma once

#include "ir/stmt.h"

namespace tirc::ir {

Stmt with_wide_indices(const Stmt& body);
// Only those along these extents, and the positions that are compared with one. The operands of a
// quotient or a remainder stay as they are, since a hash is meant to wrap.
Stmt with_wide_indices(const Stmt& body, const Exprs& extents);

}  // namespace tirc::ir
