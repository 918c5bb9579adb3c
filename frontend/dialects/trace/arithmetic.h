// The language's rules for mixing types.
#pragma once

#include "frontend/dialects/trace/session.h"

namespace tirc::trace {

// The type in which an operation on both is done.
ir::Type promote(ir::Type a, ir::Type b);

// A cast that folds literals: a Python float reaches a wider type with all its digits. A scalar
// is repeated to fill a vector; a vector must have the lanes of `type`.
ir::Expr convert(ir::Type type, const ir::Expr& value);
// The same, but it takes any value and refuses a vector with other lanes.
ir::Expr convert(Session& session, ir::Type type, const Value& value,
                 std::string_view what = "the value");
// In the type that arithmetic on it is done in: see working_type.
ir::Expr as_working(const ir::Expr& value);
// Integers and booleans become float32.
ir::Expr as_floating(const ir::Expr& value);

// Promotes the operands, and refuses types that the operation does not take. `spelling` is what
// the user wrote.
ir::Expr apply(Session& session, ir::Op op, ir::Exprs operands, std::string_view spelling);

ir::Expr negate(Session& session, const ir::Expr& value);
// True division, which two integers do not have.
ir::Expr divide(Session& session, const ir::Expr& a, const ir::Expr& b);
ir::Expr power(Session& session, const ir::Expr& base, const ir::Expr& exponent);

}  // namespace tirc::trace
