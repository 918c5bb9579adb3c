// What a row of the operation table demands of a call.
#pragma once

#include <optional>
#include <string>

#include "ir/expr.h"

namespace tirc::ir {

// Null where the row leaves the result open, or the operand that decides it is missing.
std::optional<Type> implied_type(Op op, const Exprs& args);

// How a call that gives `type` departs from its row; empty if it does not. No operand is null.
std::string signature_fault(Type type, const Call& call);

}  // namespace tirc::ir
