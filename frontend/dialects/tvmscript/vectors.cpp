#include "frontend/dialects/tvmscript/vectors.h"

#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/trace/vector.h"
#include "frontend/dialects/tvmscript/buffer.h"
#include "ir/builder.h"
#include "ir/codes.h"

namespace tirc::tvmscript {
namespace {

using ir::Expr;

ir::Exprs each_lane(Session& session, const Expr& value) {
  ir::Exprs lanes(count_lanes(session, value));
  for (size_t lane = 0; lane < lanes.size(); ++lane)
    lanes[lane] = at_lane(session, value, ir::int32(lane));
  return lanes;
}

Expr join_lanes(Session& session, const ir::Exprs& lanes) {
  if (lanes.empty()) session.refuse("a vector needs at least one lane");
  const Expr lane = lane_of(session, lanes.size());
  Expr joined = lanes.back();
  for (size_t index = lanes.size() - 1; index-- > 0;)
    joined = ir::if_then_else(ir::eq(lane, index), convert(joined.type(), lanes[index]), joined);
  return joined;
}

Value shuffle(Session& session, const Bound& args) {
  const auto split = [&](const Value& vector) {
    Values lanes;
    for (const Expr& lane : each_lane(session, to_expr(session, vector)))
      lanes.push_back(wrap(session, lane));
    return lanes;
  };
  ir::Exprs picked;
  for (const Value& lane : shuffled_lanes(session, args, split))
    picked.push_back(to_expr(session, lane));
  return wrap(session, join_lanes(session, picked));
}

constexpr ir::Type kNibble{ir::Scalar::UInt4};

Expr nibble_of(const Expr& byte, int half) {
  const Expr moved = ir::binary(ir::Op::Shr, byte, ir::constant(ir::kCode, half * 4));
  return ir::cast(kNibble, ir::binary(ir::Op::BitAnd, moved, ir::constant(ir::kCode, 0xf)));
}

// The same bits, as bytes if the lanes' type is emulated.
ir::Exprs without_emulated(const ir::Exprs& lanes) {
  if (!lanes[0].type().is_emulated()) return lanes;
  ir::Exprs bytes;
  for (size_t lane = 0; lane < lanes.size(); ++lane) {
    const bool is_nibble = lanes[lane].type().bits() == 4;
    const Expr code =
        ir::cast(ir::kCode, ir::reinterpret(is_nibble ? kNibble : ir::kCode, lanes[lane]));
    if (is_nibble && lane % 2 == 1)
      bytes.back() = ir::binary(ir::Op::BitOr, bytes.back(),
                                ir::binary(ir::Op::Shl, code, ir::constant(ir::kCode, 4)));
    else
      bytes.push_back(code);
  }
  return bytes;
}

Value reinterpret(Session& session, const Bound& args) {
  const bool type_first = args[0].as_str() || args[0].as<HandleType>();  // Both orders are in use.
  const Value &dtype = args[type_first ? 0 : 1], &operand = args[type_first ? 1 : 0];
  const auto* handle = dtype.as<HandleType>();
  if (handle || (dtype.as_str() && *dtype.as_str() == "handle")) {
    if (is_number(operand) && !as_run_time(operand)) return {};  // A null pointer.
    if (is_number(operand))
      session.refuse("an integer cannot become a pointer; pass the tensor as a parameter");
    const auto pointer = to_pointer(session, operand, "what becomes a pointer");
    return handle && !handle->dtype.is_none()
               ? pointer->as_type(to_vector_type(session, handle->dtype).element())
               : pointer;
  }
  const ir::Type type = to_vector_type(session, dtype);
  const Expr value = to_expr(session, operand);
  const ir::Type from = value.type().with_lanes(count_lanes(session, value));
  const int bits = from.bits() * from.lanes;
  if (type.bits() * type.lanes != bits)
    session.refuse("T.reinterpret cannot turn the {} bits of {} into the {} of {}", bits,
                   from.name(), type.bits() * type.lanes, type.name());
  if (type.lanes == from.lanes) return wrap(session, ir::reinterpret(type.element(), value));
  // The IR has no vectors of emulated types, so those go through bytes.
  const ir::Type plain = type.is_emulated() ? ir::kCode.with_lanes(bits / 8) : type;
  const Expr whole =
      ir::reinterpret(plain, ir::make_vector(without_emulated(each_lane(session, value))));
  ir::Exprs lanes;
  for (int lane = 0; lane < type.lanes; ++lane) {
    const Expr part = ir::extract_lane(whole, type.bits() == 4 ? lane / 2 : lane);
    lanes.push_back(
        ir::reinterpret(type.element(), type.bits() == 4 ? nibble_of(part, lane % 2) : part));
  }
  return wrap(session, join_lanes(session, lanes));
}

// Whether it may read what another lane or thread stores in the same statement.
bool reads_other_elements(const Expr& value, const Expr& element) {
  return ir::contains(value, [&](const Expr& part) {
    const auto* load = part.as<ir::Load>();
    return load && load->view.storage == element.as<ir::Load>()->view.storage &&
           !ir::equal(part, element);
  });
}

}  // namespace

Expr lane_of(Session& session, int64_t count) {
  if (count == 1) return ir::int32(0);
  check_lane_count(session, kTvmScript, count);
  Script& script = Script::of(session, "a vector");
  return script.lanes.try_emplace(count, "a vector's lane", ir::kInt32).first->second;
}

int count_lanes(Session& session, const Expr& value) {
  int found = 1;
  if (!session.tracing) return found;
  for (const auto& [count, lane] : Script::of(session).lanes) {
    if (!ir::uses(value, lane)) continue;
    if (found > 1) session.refuse("this mixes vectors of {} and {} lanes", found, count);
    found = count;
  }
  return found;
}

Expr at_lane(Session& session, const Expr& value, const Expr& lane) {
  const int count = count_lanes(session, value);
  if (count == 1) return value;
  const ir::Var any(lane_of(session, count));
  const Expr always = ir::lt(any, count);
  return ir::substitute(ir::rewrite(value,
                                    [&](const Expr& part) {
                                      return ir::equal(part, always) ? ir::boolean(true) : part;
                                    }),
                        {{any.id(), lane}});
}

Expr broadcast(Session& session, const Expr& value, int count) {
  if (count_lanes(session, value) == count) return value;
  // The test only records the number of lanes.
  return ir::if_then_else(ir::lt(lane_of(session, count), count), value,
                          ir::constant(value.type(), 0));
}

void assign(Session& session, const Expr& element, const Expr& value) {
  Script& script = Script::of(session, "a store");
  const int count = count_lanes(session, element), given = count_lanes(session, value);
  if (given != 1 && given != count)
    session.refuse("{} lanes are stored to a place of {}", given, count);
  // A barrier may then come between: scans count on a warp to read before any lane stores.
  const bool may_be_seen = count > 1 || element.as<ir::Load>()->view.space() == ir::Space::Shared;
  const Expr held =
      may_be_seen && reads_other_elements(value, element) ? hold(session, "held", value) : value;
  if (count == 1) return store(session, element, wrap(session, held));
  ir::Var lane;
  const ir::Stmt body = script.nest(BlockKind::Loop, [&] {
    lane = script.counter("lane", ir::int32(count));
    store(session, at_lane(session, element, lane), wrap(session, at_lane(session, held, lane)));
  });
  script.emit(ir::For{lane, ir::int32(count), body, ir::ForKind::Vectorized});
}

Expr make_variable(Session& session, const std::string& name, ir::Type type, int lanes) {
  const ir::Storage registers =
      ir::make_storage(name, ir::Space::Local, type, {ir::int32(lanes)}, session.location());
  Script::of(session).allocate({registers});
  return ir::load(ir::whole(registers), {lane_of(session, lanes)});
}

Expr hold(Session& session, const std::string& name, const Expr& value) {
  const int count = count_lanes(session, value);
  if (count == 1) return Script::of(session).let(name, value);
  const Expr variable = make_variable(session, name, value.type(), count);
  assign(session, variable, value);
  return variable;
}

ir::Type to_vector_type(Session& session, const Value& dtype) {
  if (!dtype.as_str()) return to_type(session, dtype);
  const auto [element, lanes] = split_lanes(*dtype.as_str(), 1);
  return to_type(session, element == *dtype.as_str() ? dtype : Value(element)).with_lanes(lanes);
}

void define_vectors(Vocabulary& words) {
  words.def("T.Ramp(base, stride, lanes)", [](Session& session, const Bound& args) {
    const Expr lane = lane_of(session, to_constant(session, args["lanes"], "`lanes`"));
    return wrap(session, to_index(session, args["base"], "`base`") +
                             lane * to_index(session, args["stride"], "`stride`"));
  });
  words.def("T.Broadcast(value, lanes)", [](Session& session, const Bound& args) {
    return wrap(session, broadcast(session, to_expr(session, args["value"]),
                                   to_constant(session, args["lanes"], "`lanes`")));
  });
  words.alias("ramp", "Ramp");
  words.alias("broadcast", "Broadcast");
  words.def("T.Shuffle(vectors, indices)", shuffle);
  words.def("T.reinterpret(value, dtype)", reinterpret);
  for (const char* signature : {"T.cast(value, dtype)", "T.Cast(dtype, value)"})
    words.def(signature, [](Session& session, const Bound& args) {
      return wrap(session, convert(to_vector_type(session, args["dtype"]).element(),
                                   to_expr(session, args["value"])));
    });
}

}  // namespace tirc::tvmscript
