// `A[i]` is an expression, which the kernel reads wherever it ends up. Python has taken it for a
// value since it was evaluated, so if the memory may have changed meanwhile, it is read back there:
//
//   pair = [A[0], A[1]]                value = A[0]
//   A[0] = 0                  gives    A[0] = 0
//   B[0] = pair[0]                     B[0] = value
#pragma once

#include "frontend/dialects/trace/scalar.h"

namespace tirc::trace {

// What stands for `scalar` from here on, unless its expression still does.
MaybeValue value_when_made(Session& session, Scalar& scalar);
// The same for any value, which is given back if it needs nothing.
Value as_made(Session& session, const Value& value);

// Makes `value`, and those in a list or a tuple, stand for what they read wherever they are used.
void read_when_used(const Value& value);

}  // namespace tirc::trace
