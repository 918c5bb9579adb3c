// Short vectors, in both dialects. One is a Scalar whose type has lanes, or a short slice. Each
// operation on it is the scalar one, lane by lane:
//
//   A[i:i + 2] * 3      is      vector(A[i] * 3, A[i + 1] * 3)
#pragma once

#include "frontend/dialects/trace/session.h"
#include "ir/function_ref.h"

namespace tirc::trace {

// Of a vector, or of a short slice along one dimension. Empty for anything else.
Values lanes_of(Session& session, const Value& value);
// One lane of a vector expression. A scalar is the same in all.
ir::Expr lane_at(const ir::Expr& vector, int lane);
// The lanes are promoted to one type.
Value make_vector(Session& session, const Values& lanes);
// As to_expr, but it takes vectors too.
ir::Expr to_vector_or_scalar(Session& session, const Value& value,
                             std::string_view what = "the value");
// As to_condition, but it takes vectors too.
ir::Expr to_conditions(Session& session, const Value& value);
ir::Expr negated(Session& session, const ir::Expr& conditions);

// Calls `operation` for each lane, with the scalars among `operands` repeated. Gives the vector of
// its results, or None if those are None; nothing if no operand is a vector.
MaybeValue lanewise(Session& session, const Values& operands,
                    FunctionRef<Value(const Values&)> operation);
// The same, but with no vector among the operands it calls `operation` once.
Value map_lanes(Session& session, const Values& operands,
                FunctionRef<Value(const Values&)> operation);
ir::Expr map_lanes(Session& session, const ir::Exprs& operands,
                   FunctionRef<ir::Expr(const ir::Exprs&)> operation);

// lanewise(), of the operators that an Object is asked for.
MaybeValue vector_unary(Session& session, ast::UnaryOp op, const Value& own);
MaybeValue vector_binary(Session& session, ast::BinaryOp op, const Value& own, const Value& other,
                         bool reflected);
MaybeValue vector_compare(Session& session, ast::CompareOp op, const Value& own,
                          const Value& other);
MaybeValue vector_builtin(Session& session, std::string_view name, const Values& arguments);

// The same bits as another type, whose lanes may be more or fewer.
ir::Expr reinterpreted(Session& session, ir::Type type, const ir::Expr& value);

// T.Ramp, T.Broadcast, T.Shuffle and T.extract_lane.
void define_vectors(Vocabulary& words);

}  // namespace tirc::trace
