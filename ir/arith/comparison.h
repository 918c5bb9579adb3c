#pragma once

#include "ir/arith/context.h"

namespace tirc::ir::arith {

// Lt, Le, Eq or Ne of two forms that are exact in `type`.
struct Comparison {
  Op op;
  Type type;
  Form left;
  Form right;
};

std::optional<bool> decide(Context& context, const Comparison& comparison);
// A constant if it is decided. Otherwise terms stay on their sides, unless they cancel or are too
// small to matter beside the alignment of the others.
Expr simplify(Context& context, const Comparison& comparison);
void assume(Context& context, const Comparison& comparison);

}  // namespace tirc::ir::arith
