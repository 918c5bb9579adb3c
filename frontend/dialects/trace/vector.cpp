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

Values elements_of(Session& session, const ir::Region& region) {
  const auto spans = ir::as_ints(without_ones(region.extents));
  if (!spans || spans->size() > 1 || ir::element_count(*spans) > kTileLang.most_lanes) return {};
  Values elements;
  for (int64_t lane = 0; lane < ir::element_count(*spans); ++lane) {
    ir::Exprs indices = region.origin;
    for (size_t dim = 0; dim < indices.size(); ++dim)
      if (!ir::is_int(region.extents[dim], 1)) indices[dim] = indices[dim] + lane;
    elements.push_back(wrap(session, ir::load(region.view, indices, region.view.type.lanes)));
  }
  return elements;
}

int to_lane_count(Session& session, const Value& value) {
  const int64_t count = to_constant(session, value, "the number of lanes");
  check_lane_count(session, kTileLang, count);
  return count;
}

}  // namespace

void check_lane_count(Session& session, const Dialect& dialect, int64_t count) {
  if (count < 1 || count > dialect.most_lanes)
    session.refuse("a vector has 1 to {} lanes, not {}", dialect.most_lanes, count);
}

Values shuffled_lanes(Session& session, const Bound& args,
                      FunctionRef<Values(const Value&)> split) {
  Values all, chosen;
  for (const Value& vector : session.to_values(args["vectors"]))
    for (const Value& lane : split(vector)) all.push_back(lane);
  for (const Value& index : session.to_values(args["indices"])) {
    const int64_t lane = to_constant(session, index, "an index of T.Shuffle");
    if (lane < 0 || lane >= std::ssize(all))
      session.raise("IndexError",
                    fmt::format("there are {} lanes, and none has the index {}", all.size(), lane));
    chosen.push_back(all[lane]);
  }
  if (chosen.empty()) session.refuse("T.Shuffle needs at least one index");
  return chosen;
}

Expr lane_at(const Expr& vector, int lane) {
  const ir::Call* made = ir::as_call(vector, ir::Op::MakeVector);
  return made ? made->args[lane] : ir::extract_lane(vector, lane);
}

Values lanes_of(Session& session, const Value& value) {
  if (const auto* slice = value.as<BufferSlice>()) return elements_of(session, slice->region);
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

MaybeValue lanewise(Session& session, const Values& operands,
                    FunctionRef<Value(const Values&)> operation) {
  std::vector<Values> lanes;
  size_t count = 0;
  for (const Value& operand : operands) {
    const size_t own = lanes.emplace_back(lanes_of(session, operand)).size();
    if (own && count && own != count)
      session.refuse("a vector of {} lanes cannot go with one of {}", count, own);
    count = std::max(count, own);
  }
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

MaybeValue vector_binary(Session& session, ast::BinaryOp op, const Value& own, const Value& other,
                         bool reflected) {
  return lanewise(session, {own, other}, [&](const Values& lane) {
    return session.binary(op, lane[reflected], lane[!reflected]);
  });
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
    return make_vector(session, Values(to_lane_count(session, args[1]), args[0]));
  });
  words.def("T.Shuffle(vectors, indices)", [](Session& session, const Bound& args) {
    return make_vector(session, shuffled_lanes(session, args, [&](const Value& vector) {
                         const Values lanes = lanes_of(session, vector);
                         return lanes.empty() && is_number(vector) ? Values{vector} : lanes;
                       }));
  });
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
