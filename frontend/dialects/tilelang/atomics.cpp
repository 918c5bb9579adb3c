#include "frontend/dialects/tilelang/call_annotations.h"
#include "frontend/dialects/tilelang/copy.h"
#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/loop.h"
#include "frontend/dialects/trace/pointer.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/trace/vector.h"
#include "ir/builder.h"
#include "ir/visitor.h"

namespace tirc::tilelang {
namespace {

using ir::Expr;
using ir::MemoryOrder;
using ir::Op;

// An annotation gives the place in this list.
constexpr std::pair<std::string_view, MemoryOrder> kOrders[] = {
    {"relaxed", MemoryOrder::Relaxed},        {"consume", MemoryOrder::Acquire},
    {"acquire", MemoryOrder::Acquire},        {"release", MemoryOrder::Release},
    {"acq_rel", MemoryOrder::AcquireRelease}, {"seq_cst", MemoryOrder::SequentiallyConsistent},
};

MemoryOrder to_order(Session& session, const Value& value) {
  if (value.is_none()) return MemoryOrder::Relaxed;
  if (const auto number = value.as_int(); number >= 0 && number < std::ssize(kOrders))
    return kOrders[number.value()].second;
  const std::string& name = session.to_str(value, "`memory_order`");
  for (const auto& [spelling, order] : kOrders)
    if (name == spelling) return order;
  session.raise(
      "ValueError",
      "`memory_order` must be relaxed, acquire, release, acq_rel or seq_cst, not " + name);
}

Expr operand(MemoryOrder order) { return ir::int32(static_cast<int>(order)); }

// A pointer, and a vector of neighbouring elements, stand for their first element.
Value as_place(Session& session, const Value& value) {
  if (const auto pointer = as_pointer(session, value))
    return wrap(session, ir::load(pointer->target.view, pointer->target.indices));
  const Values lanes =
      value.as<Scalar>() && !as_element(value) ? lanes_of(session, value) : Values();
  return lanes.empty() ? value : lanes[0];
}

ir::Region to_target(Session& session, const Value& value, Op op) {
  const std::string what = fmt::format("T.{}", ir::info(op).name);
  session.kernel_builder(what);
  ir::Region target = to_region(session, as_place(session, value), "the target of " + what);
  const ir::View& view = target.view;
  if (view.space() != ir::Space::Global && view.space() != ir::Space::Shared)
    session.refuse("{} works on global or shared memory, but `{}` is in registers", what,
                   view.name());
  if (ir::info(op).result() == 'n' && !view.type.is_integer())
    session.refuse("{} takes integers, not {}", what, view.type.name());
  return target;
}

// Whether `value` is the origin of a region, where a region is wanted.
bool is_place(const Value& value) {
  if (!is_number(value)) return true;
  const ir::Load* element = as_element(value);
  return element && !without_ones(element->view.shape).empty();
}

void update_region(Session& session, const Bound& args, Op op, const ir::Region& target,
                   MemoryOrder order) {
  const std::string what = fmt::format("T.{} on a region", ir::info(op).name);
  Builder& builder = tile_builder(session, what);
  if (session.truth(args["return_prev"])) session.refuse("{} cannot return the old values", what);
  if (!is_place(args["value"])) {
    const Expr value = builder.snapshot(convert(target.view.type, to_expr(session, args["value"])));
    return trace_elements(session, target, true, [&](const ir::Exprs& indices) {
      builder.perform(op, {ir::address(target.view, indices), value, operand(order)});
    });
  }

  ir::Copy copy = pair_regions(session, args["value"], args["dst"], what);
  copy.op = op;
  copy.order = order;
  builder.emit(std::move(copy));
}

Value update(Session& session, const Bound& args, Op op) {
  const ir::Region target = to_target(session, args["dst"], op);
  const Value annotated = CallAnnotations(session, args, "memory_order").get("memory_order");
  const MemoryOrder order =
      to_order(session, args["memory_order"].is_none() ? annotated : args["memory_order"]);
  if ((!as_element(args["dst"]) && !as_pointer(session, args["dst"])) ||
      !is_number(args["value"])) {
    update_region(session, args, op, target, order);
    return {};
  }
  const Expr call =
      ir::call(op, {ir::address(target.view, target.origin),
                    convert(target.view.type, to_expr(session, args["value"])), operand(order)});
  if (session.truth(args["return_prev"])) return wrap(session, session.builder().let("old", call));
  session.builder().emit(ir::Evaluate{call});
  return {};
}

// Each of the neighbouring elements is atomic on its own, as in the hardware's vector form.
Value add_neighbours(Session& session, const Bound& args, int count) {
  ir::Region target = to_target(session, args["dst"], Op::AtomicAdd);
  Values terms = lanes_of(session, args["value"]), old_values;
  std::optional<ir::Region> run;
  if (std::ssize(terms) != count) {
    ir::Region source = to_region(session, as_place(session, args["value"]), "`value`");
    source.extents.assign(source.origin.size(), ir::int32(1));
    if (!source.extents.empty()) source.extents.back() = ir::int32(count);
    terms = lanes_of(session, eval::make<BufferSlice>(source));
    run = source;
  }
  if (target.origin.empty() || std::ssize(terms) != count)
    session.refuse("T.atomic_addx{} needs buffers of at least one dimension", count);
  if (run && !session.truth(args["return_prev"])) {
    const ir::Var lane("lane", ir::kInt32);
    for (ir::Region* each : {&target, &*run}) each->origin.back() = each->origin.back() + lane;
    const Expr term = convert(target.view.type, ir::load(run->view, run->origin));
    const ir::Stmt add =
        ir::perform(session.location(), Op::AtomicAdd,
                    {ir::address(target.view, target.origin), term, operand(MemoryOrder::Relaxed)});
    session.builder().emit(ir::For{lane, ir::int32(count), add, ir::ForKind::Vectorized});
    return {};
  }
  for (const Value& term : terms) {
    const Expr call = ir::call(
        Op::AtomicAdd, {ir::address(target.view, target.origin),
                        convert(session, target.view.type, term), operand(MemoryOrder::Relaxed)});
    if (session.truth(args["return_prev"]))
      old_values.push_back(wrap(session, session.builder().let("old", call)));
    else
      session.builder().emit(ir::Evaluate{call});
    target.origin.back() = target.origin.back() + 1;
  }
  return old_values.empty() ? Value() : make_vector(session, old_values);
}

// Refuses an order that has the `impossible` side.
Expr one_sided_order(Session& session, const Bound& args, MemoryOrder impossible) {
  const MemoryOrder order = to_order(session, args["memory_order"]);
  if (order == impossible || order == MemoryOrder::AcquireRelease)
    session.raise("ValueError", fmt::format("an atomic {} cannot have the order {}",
                                            impossible == MemoryOrder::Release ? "load" : "store",
                                            session.str(args["memory_order"])));
  return operand(order);
}

Value load(Session& session, const Bound& args) {
  const ir::Type type = to_target(session, args["src"], Op::AtomicLoad).view.type;
  const Expr call = ir::call(type, Op::AtomicLoad,
                             {to_address(session, args["src"], "`src`"),
                              one_sided_order(session, args, MemoryOrder::Release)});
  return wrap(session, session.builder().let("loaded", call));
}

Value store_atomically(Session& session, const Bound& args) {
  const ir::Type type = to_target(session, args["dst"], Op::AtomicStore).view.type;
  session.builder().perform(
      Op::AtomicStore,
      {to_address(session, args["dst"], "`dst`"), convert(type, to_expr(session, args["src"])),
       one_sided_order(session, args, MemoryOrder::Acquire)});
  return {};
}

}  // namespace

void define_atomics(Vocabulary& words) {
  for (const Op op :
       {Op::AtomicAdd, Op::AtomicMin, Op::AtomicMax, Op::AtomicAnd, Op::AtomicOr, Op::AtomicXor})
    words.def(fmt::format("T.{}(dst, value, memory_order=None, return_prev=False, use_tma=False, "
                          "annotations=None)",
                          ir::info(op).name),
              [op](Session& session, const Bound& args) { return update(session, args, op); });
  for (const int count : {2, 4})
    words.def(fmt::format("T.atomic_addx{}(dst, value, return_prev=False)", count),
              [count](Session& session, const Bound& args) {
                return add_neighbours(session, args, count);
              });
  words.def("T.atomic_load(src, memory_order='seq_cst')", load);
  words.def("T.atomic_store(dst, src, memory_order='seq_cst')", store_atomically);
}

}  // namespace tirc::tilelang
