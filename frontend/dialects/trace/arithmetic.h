// The language's rules for mixing types.
#pragma once

#include "frontend/dialects/trace/session.h"

namespace tirc::trace {

// The type in which an operation on both is done.
ir::Type promote(ir::Type a, ir::Type b);

// A cast that folds literals: a Python float reaches a wider type with all its digits. A scalar
// is repeated to fill a vector; a vector must have the lanes of `type`.
ir::Expr convert(ir::Type type, const ir::Expr& value);
// The same, but it takes any value, refuses a vector with other lanes, and wraps a narrow integer
// even to its own type.
ir::Expr convert(Session& session, ir::Type type, const Value& value,
                 std::string_view what = "the value");
// What the author's cast to `dtype` gives. A vector keeps its lanes if `dtype` has none.
ir::Expr cast_to(Session& session, const Value& dtype, const Value& value);
// In the type that arithmetic on it is done in: see working_type.
ir::Expr as_working(const ir::Expr& value);
// Integers and booleans become float32.
ir::Expr as_floating(const ir::Expr& value);

// Promotes the operands, and refuses types that the operation does not take. `spelling` is what
// the user wrote.
ir::Expr apply(Session& session, ir::Op op, ir::Exprs operands, std::string_view spelling);

// `value` as an operand of `op` next to `other`. In a bit operation a Python integer takes the
// other's type, if that can hold it.
Value operand_beside(Session& session, ir::Op op, const Value& value, const Value& other);

ir::Expr negate(Session& session, const ir::Expr& value);
// True division, which two integers do not have.
ir::Expr divide(Session& session, const ir::Expr& a, const ir::Expr& b);
ir::Expr power(Session& session, const ir::Expr& base, const ir::Expr& exponent);

}  // namespace tirc::trace
