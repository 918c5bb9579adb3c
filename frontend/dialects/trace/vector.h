// Short vectors. Each operation on them is the scalar one, lane by lane.
#pragma once

#include "frontend/dialects/trace/dialect.h"
#include "frontend/dialects/trace/session.h"
#include "ir/function_ref.h"

namespace tirc::trace {

void check_lane_count(Session& session, const Dialect& dialect, int64_t count);
// What T.Shuffle picks. `split` gives the lanes of one of its vectors.
Values shuffled_lanes(Session& session, const Bound& args, FunctionRef<Values(const Value&)> split);

// Of a vector, or of a short slice along one dimension. Empty for anything else.
Values lanes_of(Session& session, const Value& value);
// One lane of a vector expression.
ir::Expr lane_at(const ir::Expr& vector, int lane);
// The lanes are promoted to one type.
Value make_vector(Session& session, const Values& lanes);
// As to_expr, but it takes vectors too.
ir::Expr to_vector_or_scalar(Session& session, const Value& value,
                             std::string_view what = "the value");

// Calls `operation` for each lane, with the scalars among `operands` repeated. Gives the vector of
// its results, or None if those are None; nothing if no operand is a vector.
MaybeValue lanewise(Session& session, const Values& operands,
                    FunctionRef<Value(const Values&)> operation);

// lanewise(), of the operator that Object::binary is asked for.
MaybeValue vector_binary(Session& session, ast::BinaryOp op, const Value& own, const Value& other,
                         bool reflected);

// T.Ramp, T.Broadcast, T.Shuffle and T.extract_lane.
void define_vectors(Vocabulary& words);

}  // namespace tirc::trace
