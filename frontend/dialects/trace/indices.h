// What stands in the brackets of a buffer.
//
// In TileLang, an index counts from the end only if it is written as a negative: `A[-1]`,
// `A[-i - 1]`. Whether `A[i - 1]` is always negative depends on the size that a kernel is built
// for, and its meaning must not. So it never wraps, and is an error where it can only lie before
// the buffer.
#pragma once

#include "frontend/dialects/trace/dialect.h"
#include "frontend/dialects/trace/session.h"

namespace tirc::trace {

// A box of elements. Along a dimension that is not sliced, the extent and the step are 1.
struct Subscript {
  ir::Exprs origin, extents, steps;
  bool is_sliced = false;
};

// One item for each dimension of the buffer `name`.
Values to_subscripts(Session& session, const Value& index, const std::string& name,
                     const ir::Exprs& shape);
// What those items mean.
Subscript read_subscript(Session& session, const Dialect& dialect, const Values& items,
                         const ir::Exprs& shape);

}  // namespace tirc::trace
