#include "frontend/dialects/trace/vector.h"

#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/builder.h"
#include "frontend/dialects/trace/narrow_integers.h"
#include "frontend/dialects/trace/scalar.h"
#include "ir/builder.h"

namespace tirc::trace {
namespace {

using ir::Expr;

int most_lanes(Session& session) {
  return (session.tracing ? session.tracing->dialect : kTileLang).most_lanes;
}

Values elements_of(Session& session, const BufferSlice& slice) {
  const Subscript& box = slice.box;
  const auto spans = ir::as_ints(without_ones(box.extents));
  if (!spans || spans->size() > 1 || ir::element_count(*spans) > most_lanes(session)) return {};
  Values elements;
  for (int64_t lane = 0; lane < ir::element_count(*spans); ++lane) {
    ir::Exprs indices = box.origin;
    for (size_t dim = 0; dim < indices.size(); ++dim)
      if (!ir::is_int(box.extents[dim], 1)) indices[dim] = indices[dim] + box.steps[dim] * lane;
    elements.push_back(wrap(session, slice.buffer->element(session, indices)));
  }
  return elements;
}

int to_lane_count(Session& session, const Value& value) {
  const int64_t count = to_constant(session, value, "the number of lanes");
  if (count < 1 || count > most_lanes(session))
    session.refuse("a vector has 1 to {} lanes, not {}", most_lanes(session), count);
  return count;
}

// `count` is that of the operands so far, or 0.
void join_counts(Session& session, size_t& count, size_t own) {
  if (own && count && own != count)
    session.refuse("a vector of {} lanes cannot go with one of {}", count, own);
  count = std::max(count, own);
}

Value shuffle(Session& session, const Bound& args) {
  Values all, chosen;
  for (const Value& vector : session.to_values(args["vectors"])) {
    const Values lanes = lanes_of(session, vector);
    all.insert(all.end(), lanes.begin(), lanes.end());
    if (lanes.empty()) all.push_back(wrap(session, to_expr(session, vector, "what is shuffled")));
  }
  for (const Value& index : session.to_values(args["indices"])) {
    const int64_t lane = to_constant(session, index, "an index of T.Shuffle");
    if (lane < 0 || lane >= std::ssize(all))
      session.raise("IndexError",
                    fmt::format("there are {} lanes, and none has the index {}", all.size(), lane));
    chosen.push_back(all[lane]);
  }
  if (chosen.empty()) session.refuse("T.Shuffle needs at least one index");
  return make_vector(session, chosen);
}

}  // namespace

Expr lane_at(const Expr& vector, int lane) {
  const ir::Call* made = ir::as_call(vector, ir::Op::MakeVector);
  return made ? made->args[lane] : ir::extract_lane(vector, lane);
}

Values lanes_of(Session& session, const Value& value) {
  if (const auto* slice = value.as<BufferSlice>()) return elements_of(session, *slice);
  const auto* vector = value.as<Scalar>();
  if (!vector || vector->expr.type().lanes == 1) return {};
  Values lanes;
  for (int lane = 0; lane < vector->expr.type().lanes; ++lane)
    lanes.push_back(wrap(session, lane_at(vector->expr, lane)));
  return lanes;
}

Value make_vector(Session& session, const Values& lanes) {
  ir::Exprs exprs;
  for (const Value& lane : lanes) exprs.push_back(to_expr(session, lane, "a lane"));
  ir::Type type = exprs[0].type();
  for (const Expr& lane : exprs) type = promote(type, lane.type());
  if (exprs.size() > 1 && type.bits() == 4 && exprs.size() % 2 != 0)
    session.refuse("a vector of {} needs an even number of lanes", type.name());
  for (Expr& lane : exprs) lane = wrapped(convert(type, lane));
  return wrap(session, ir::make_vector(exprs));
}

Expr to_vector_or_scalar(Session& session, const Value& value, std::string_view what) {
  if (const auto* scalar = value.as<Scalar>()) return scalar->expr;
  const Values lanes = lanes_of(session, value);
  return lanes.empty() ? to_expr(session, value, what)
                       : make_vector(session, lanes).as<Scalar>()->expr;
}

Expr to_conditions(Session& session, const Value& value) {
  ir::Exprs lanes;
  for (const Value& lane : lanes_of(session, value)) lanes.push_back(to_condition(session, lane));
  return lanes.empty() ? to_condition(session, value) : ir::make_vector(lanes);
}

Expr negated(Session& session, const Expr& conditions) {
  return map_lanes(session, ir::Exprs{conditions},
                   [](const ir::Exprs& lane) { return ir::logical_not(lane[0]); });
}

MaybeValue lanewise(Session& session, const Values& operands,
                    FunctionRef<Value(const Values&)> operation) {
  std::vector<Values> lanes;
  size_t count = 0;
  for (const Value& operand : operands)
    join_counts(session, count, lanes.emplace_back(lanes_of(session, operand)).size());
  if (count == 0) return std::nullopt;
  Values results;
  for (size_t lane = 0; lane < count; ++lane) {
    Values scalars = operands;
    for (size_t index = 0; index < operands.size(); ++index)
      if (!lanes[index].empty()) scalars[index] = lanes[index][lane];
    results.push_back(operation(scalars));
  }
  return results[0].is_none() ? Value() : make_vector(session, results);
}

Value map_lanes(Session& session, const Values& operands,
                FunctionRef<Value(const Values&)> operation) {
  const MaybeValue vector = lanewise(session, operands, operation);
  return vector ? *vector : operation(operands);
}

Expr map_lanes(Session& session, const ir::Exprs& operands,
               FunctionRef<Expr(const ir::Exprs&)> operation) {
  size_t count = 0;
  for (const Expr& operand : operands)
    if (operand.type().lanes > 1) join_counts(session, count, operand.type().lanes);
  if (count == 0) return operation(operands);
  ir::Exprs results;
  for (size_t lane = 0; lane < count; ++lane) {
    ir::Exprs scalars;
    for (const Expr& operand : operands) scalars.push_back(lane_at(operand, lane));
    results.push_back(wrapped(operation(scalars)));
  }
  return ir::make_vector(results);
}

MaybeValue vector_unary(Session& session, ast::UnaryOp op, const Value& own) {
  return lanewise(session, {own}, [&](const Values& lane) { return session.unary(op, lane[0]); });
}

MaybeValue vector_binary(Session& session, ast::BinaryOp op, const Value& own, const Value& other,
                         bool reflected) {
  return lanewise(session, {own, other}, [&](const Values& lane) {
    return session.binary(op, lane[reflected], lane[!reflected]);
  });
}

MaybeValue vector_compare(Session& session, ast::CompareOp op, const Value& own,
                          const Value& other) {
  return lanewise(session, {own, other},
                  [&](const Values& lane) { return session.compare(op, lane[0], lane[1]); });
}

MaybeValue vector_builtin(Session& session, std::string_view name, const Values& arguments) {
  const Value function = session.builtin(std::string(name));
  return lanewise(session, arguments,
                  [&](const Values& lane) { return session.call(function, {lane}); });
}

Expr reinterpreted(Session& session, ir::Type type, const Expr& value) {
  const ir::Type from = value.type();
  if (type.bits() * type.lanes != from.bits() * from.lanes)
    session.refuse("T.reinterpret cannot turn the {} bits of {} into the {} of {}",
                   from.bits() * from.lanes, from.name(), type.bits() * type.lanes, type.name());
  return ir::reinterpret(type, value);
}

void define_vectors(Vocabulary& words) {
  words.def("T.Ramp(base, stride, lanes)", [](Session& session, const Bound& args) {
    Values lanes(to_lane_count(session, args[2]));
    for (size_t lane = 0; lane < lanes.size(); ++lane)
      lanes[lane] =
          wrap(session, to_index(session, args[0], "`base`") +
                            to_index(session, args[1], "`stride`") * static_cast<int64_t>(lane));
    return make_vector(session, lanes);
  });
  words.def("T.Broadcast(value, lanes)", [](Session& session, const Bound& args) {
    const Value value = wrap(session, to_vector_or_scalar(session, args[0]));
    return make_vector(session, Values(to_lane_count(session, args[1]), value));
  });
  words.def("T.Shuffle(vectors, indices)", shuffle);
  words.def("T.extract_lane(vector, lane)", [](Session& session, const Bound& args) {
    const Values lanes = lanes_of(session, args[0]);
    if (lanes.empty()) session.wrong_type(args[0], "what a lane is taken from", "a vector");
    const int64_t lane = to_constant(session, args[1], "`lane`");
    if (lane < 0 || lane >= std::ssize(lanes))
      session.raise("IndexError",
                    fmt::format("a vector of {} lanes has no lane {}", lanes.size(), lane));
    return lanes[lane];
  });
}

}  // namespace tirc::trace
