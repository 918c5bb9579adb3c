// The lanes of a vector are rolled back into one formula in a loop's variable:
//
//   vector(A[i] * 2, A[i + 1] * 2, A[i + 2] * 2)      ->      A[i + lane] * 2
#include "frontend/dialects/tvmscript/stores.h"

#include <algorithm>

#include "frontend/dialects/trace/late_reads.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/trace/vector.h"
#include "ir/builder.h"

namespace tirc::tvmscript {
namespace {

using ir::Expr;
using ir::Exprs;

Exprs each_of(const Exprs& lanes, FunctionRef<Expr(const Expr&)> part) {
  Exprs parts;
  for (const Expr& lane : lanes) parts.push_back(part(lane));
  return parts;
}

bool are_equal(const Exprs& lanes) {
  return std::ranges::all_of(lanes, [&](const Expr& lane) { return ir::equal(lane, lanes[0]); });
}

ir::View without_offset(ir::View view) {
  view.offset = {};
  return view;
}

// Each `as_` function gives null where the lanes do not have its form.
class Roller {
 public:
  Roller(Builder& builder, ir::Var lane) : builder_(builder), lane_(std::move(lane)) {}

  Expr roll(const Expr& vector) {
    Exprs lanes;
    for (int lane = 0; lane < vector.type().lanes; ++lane) lanes.push_back(lane_at(vector, lane));
    return roll(lanes);
  }

 private:
  Expr roll(const Exprs& lanes) {
    if (are_equal(lanes)) return lanes[0];
    for (const auto form : {&Roller::as_load, &Roller::as_ramp, &Roller::as_call})
      if (Expr rolled = (this->*form)(lanes)) return rolled;
    Expr chosen = lanes.back();
    for (size_t lane = lanes.size() - 1; lane-- > 0;)
      chosen = ir::if_then_else(ir::eq(lane_, lane), lanes[lane], chosen);
    return chosen;
  }

  // A constant index is narrower than its neighbours may be.
  Expr roll_indices(Exprs lanes) {
    if (std::ranges::any_of(lanes, [](const Expr& lane) { return lane.type() == ir::kInt64; }))
      for (Expr& lane : lanes) lane = ir::cast(ir::kInt64, lane);
    return roll(lanes);
  }

  Expr as_load(const Exprs& lanes) {
    const auto* first = lanes[0].as<ir::Load>();
    if (!first || !std::ranges::all_of(lanes, [&](const Expr& lane) {
          return lane.as<ir::Load>() &&
                 ir::equal(without_offset(lane.as<ir::Load>()->view), without_offset(first->view));
        }))
      return {};
    ir::Load rolled = *first;
    const Expr offset = roll_indices(each_of(lanes, [](const Expr& lane) {
      const Expr& own = lane.as<ir::Load>()->view.offset;
      return own ? own : ir::int32(0);
    }));
    if (!ir::is_int(offset, 0)) rolled.view.offset = offset;
    for (size_t dim = 0; dim < rolled.indices.size(); ++dim)
      rolled.indices[dim] = roll_indices(
          each_of(lanes, [&](const Expr& lane) { return lane.as<ir::Load>()->indices[dim]; }));
    return ir::load(rolled.view, rolled.indices);
  }

  Expr as_ramp(const Exprs& lanes) {
    const ir::Type type = lanes[0].type();
    if (type != ir::kInt32 && type != ir::kInt64) return {};
    const Expr step = builder_.simplify(lanes[1] - lanes[0]);
    if (!ir::as_int(step)) return {};
    for (size_t lane = 2; lane < lanes.size(); ++lane)
      if (!ir::equal(builder_.simplify(lanes[lane] - lanes[lane - 1]), step)) return {};
    return lanes[0] + lane_ * step;
  }

  Expr as_call(const Exprs& lanes) {
    const auto* first = lanes[0].as<ir::Call>();
    if (!first || !std::ranges::all_of(lanes, [&](const Expr& lane) {
          return ir::as_call(lane, first->op) &&
                 lane.as<ir::Call>()->args.size() == first->args.size();
        }))
      return {};
    ir::Call rolled = *first;
    for (size_t place = 0; place < rolled.args.size(); ++place) {
      const Exprs operands =
          each_of(lanes, [&](const Expr& lane) { return lane.as<ir::Call>()->args[place]; });
      const ir::Type type = operands[0].type();
      const bool may_vary =
          type.lanes == 1 && type != ir::kPointer && ir::info(first->op).operand(place) != 'c' &&
          std::ranges::all_of(operands, [&](const Expr& each) { return each.type() == type; });
      if (!may_vary && !are_equal(operands)) return {};
      rolled.args[place] = roll(operands);
    }
    return {lanes[0].type(), rolled};
  }

  Builder& builder_;
  ir::Var lane_;
};

// Whether it may read what another lane or thread stores in the same statement.
bool reads_other_elements(const Expr& value, const Expr& place) {
  for (int lane = 0; lane < place.type().lanes; ++lane) {
    const Expr element = lane_at(place, lane);
    if (ir::contains(lane_at(value, lane), [&](const Expr& part) {
          const auto* load = part.as<ir::Load>();
          return load && load->view.storage == element.as<ir::Load>()->view.storage &&
                 !ir::equal(part, element);
        }))
      return true;
  }
  return false;
}

}  // namespace

Expr to_value(Session& session, const Value& value, std::string_view what) {
  return to_vector_or_scalar(session, as_made(session, value), what);
}

void assign(Session& session, const Expr& place, const Expr& value) {
  Script& script = Script::of(session, "a store");
  const int count = place.type().lanes, given = value.type().lanes;
  if (given != 1 && given != count)
    session.refuse("{} lanes are stored to a place of {}", given, count);
  // A barrier may then come between: scans count on a warp to read before any lane stores.
  const bool may_be_seen = count > 1 || place.as<ir::Load>()->view.space() == ir::Space::Shared;
  const Expr held =
      may_be_seen && reads_other_elements(value, place) ? hold(session, "held", value) : value;
  if (count == 1) return store(session, place, wrap(session, held));
  ir::Var lane;
  const ir::Stmt body = script.nest(BlockKind::Loop, [&] {
    lane = script.counter("lane", ir::int32(count));
    Roller roller(script, lane);
    store(session, roller.roll(place), wrap(session, roller.roll(held)));
  });
  script.emit(ir::For{lane, ir::int32(count), body, ir::ForKind::Vectorized});
}

Expr make_variable(Session& session, const std::string& name, ir::Type type) {
  const ir::Storage registers = ir::make_storage(name, ir::Space::Local, type.element(),
                                                 {ir::int32(type.lanes)}, session.location());
  Script::of(session).allocate({registers});
  Exprs lanes;
  for (int lane = 0; lane < type.lanes; ++lane)
    lanes.push_back(ir::load(ir::whole(registers), {ir::int32(lane)}));
  return ir::make_vector(lanes);
}

Expr hold(Session& session, const std::string& name, const Expr& value) {
  if (value.type().lanes == 1) return Script::of(session).let(name, value);
  const Expr variable = make_variable(session, name, value.type());
  assign(session, variable, value);
  return variable;
}

}  // namespace tirc::tvmscript
