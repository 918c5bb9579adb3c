// Computes indices into global memory in int64, from their leaves up.
#pragma once

#include "ir/stmt.h"

namespace tirc::ir {

Stmt with_wide_indices(const Stmt& body);
// Only those along these extents, and the positions that meet an int64. A hash under a quotient or
// a remainder still wraps.
Stmt with_wide_indices(const Stmt& body, const Exprs& extents);
// Null if `expr` reads memory or looks like a hash.
Expr as_wide_position(const Expr& expr);

}  // namespace tirc::ir
