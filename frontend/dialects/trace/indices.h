// Negative indices.
//
// An index counts from the end only if it is written as a negative: `A[-1]`, `A[-i - 1]`. Whether
// `A[i - 1]` is always negative depends on the size that a kernel is built for, and its meaning
// must not. So it never wraps, and is an error where it can only lie before the buffer.
#pragma once

#include "frontend/dialects/trace/session.h"

namespace tirc::trace {

// What `index` means along a dimension of this extent.
ir::Expr to_position(Session& session, const Value& index, const ir::Expr& extent);

}  // namespace tirc::trace
