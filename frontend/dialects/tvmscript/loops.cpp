#include "frontend/dialects/tvmscript/loops.h"

#include <algorithm>

#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/eval/objects.h"
#include "ir/builder.h"

namespace tirc::tvmscript {
namespace {

using ir::Expr;
using ir::ForKind;

constexpr std::pair<std::string_view, ForKind> kThreadAxes[] = {
    {"blockIdx.x", ForKind::BlockX},       {"blockIdx.y", ForKind::BlockY},
    {"blockIdx.z", ForKind::BlockZ},       {"threadIdx.x", ForKind::ThreadX},
    {"threadIdx.y", ForKind::ThreadY},     {"threadIdx.z", ForKind::ThreadZ},
    {"vthread", ForKind::VirtualThread},   {"vthread.x", ForKind::VirtualThread},
    {"vthread.y", ForKind::VirtualThread}, {"vthread.z", ForKind::VirtualThread},
    {"cthread", ForKind::VirtualThread},
};

void trace_axes(Session& session, const Loop& loop, const std::vector<std::string>& names,
                ir::Exprs values, LoopBody body) {
  if (values.size() == loop.axes.size()) return body(values);
  Script& script = Script::of(session, "a loop");
  const Location location = session.location();
  const std::string name = values.size() < names.size() ? names[values.size()] : "i";
  const Axis& axis = loop.axes[values.size()];
  const Expr extent = narrowed(trip_count(script, axis));
  const Expr start = script.snapshot(axis.start, name + "_start");
  const Expr step = script.snapshot(axis.step, name + "_step");
  ir::Var counter;
  const ir::Stmt traced = script.nest(BlockKind::Loop, [&] {
    counter = script.counter(name, extent);
    if (loop.kind >= ForKind::VirtualThread) script.enter_bound_loop(counter, extent, loop.kind);
    values.push_back(start + counter * step);
    script.loop_starts.emplace_back(values.back(), start);
    trace_axes(session, loop, names, values, body);
    script.loop_starts.pop_back();
  });
  const ir::Stmt stmt(ir::For{counter, extent, traced, loop.kind, loop.stages}, location);
  script.add(loop.unrolled_steps > 0 ? unroll_short_loops(stmt, loop.unrolled_steps) : stmt);
}

// Saturates at `limit`, as does a loop that stays one.
int64_t count_steps(const ir::Stmt& stmt, int64_t limit) {
  int64_t steps = stmt.as<ir::Store>() || stmt.as<ir::Evaluate>() ? 1
                  : stmt.as<ir::While>()                          ? limit
                                                                  : 0;
  ir::for_each_body(stmt, [&](const ir::Stmt& body) { steps += count_steps(body, limit); });
  const auto* loop = stmt.as<ir::For>();
  if (loop && loop->loop_kind == ForKind::Serial) return limit;
  if (loop && (loop->loop_kind == ForKind::Unrolled || loop->loop_kind == ForKind::VirtualThread))
    steps = std::min(steps, limit) *
            std::clamp<int64_t>(ir::as_int(loop->extent).value_or(limit), 0, limit);
  return std::min(steps, limit);
}

Axis typed(Session& session, Axis axis, const Value& dtype) {
  if (dtype.is_none()) return axis;
  const ir::Type type = to_type(session, dtype).bits() > 32 ? ir::kInt64 : ir::kInt32;
  return {ir::cast(type, axis.start), ir::cast(type, axis.stop), ir::cast(type, axis.step)};
}

// A pipelined loop means the serial one, so only its depth is taken.
void read_annotations(Session& session, const Value& annotations, Loop& loop) {
  check_hints(session, annotations);
  const auto* table = annotations.as<eval::Dict>();
  if (!table) return;
  if (const MaybeValue steps = table->find(session, "pragma_auto_unroll_max_step"))
    loop.unrolled_steps = to_constant(session, *steps, "the number of steps");
  for (const char* key : {"pragma_unroll", "tirx.pragma_unroll"})
    if (const MaybeValue asks = table->find(session, key);
        asks && session.truth(*asks) && loop.kind == ForKind::Serial)
      loop.kind = ForKind::Unrolled;
  if (const MaybeValue stages = table->find(session, "software_pipeline_stage"))
    for (const Value& stage : session.to_values(*stages))
      loop.stages =
          std::clamp<int64_t>(to_constant(session, stage, "a stage") + 1, loop.stages, INT16_MAX);
}

Value make_loop(Session& session, const Axis& axis, ForKind kind, const Value& annotations) {
  auto loop = eval::make<Loop>();
  loop->axes = {axis};
  loop->kind = kind;
  read_annotations(session, annotations, *loop);
  return loop;
}

Value counted_loop(std::string_view name, ForKind kind) {
  return eval::native(
      fmt::format("{}(start, stop=None, step=None, *, annotations=None, unroll=None, dtype=None)",
                  name),
      [kind](Interpreter& in, const Bound& args) {
        Session& session = Session::of(in);
        const Axis axis =
            typed(session, to_axis(session, args[0], args[1], args[2]), args["dtype"]);
        const bool is_unrolled = args["unroll"].as_bool().value_or(false);
        return make_loop(session, axis, is_unrolled ? ForKind::Unrolled : kind,
                         args["annotations"]);
      });
}

Value make_grid(Session& session, const Bound& args) {
  if (args.rest().empty()) session.refuse("a loop needs at least one extent");
  auto loop = eval::make<Loop>();
  for (const Value& written : args.rest()) {
    const Values range = items_of(written);  // An extent, or a start and an extent.
    const Axis axis =
        range.size() == 2
            ? to_axis(session, range[0], session.binary(ast::BinaryOp::Add, range[0], range[1]))
            : to_axis(session, written);
    loop->axes.push_back(typed(session, axis, args["dtype"]));
  }
  return loop;
}

Value make_binding(Session& session, const Bound& args) {
  const bool tag_second = args["stop"].as_str() != nullptr;
  return make_loop(session, to_axis(session, args["start"], tag_second ? Value() : args["stop"]),
                   to_thread_axis(session, args[tag_second ? "stop" : "thread"]),
                   args["annotations"]);
}

}  // namespace

void trace_nest(Session& session, const Loop& loop, const std::vector<std::string>& names,
                LoopBody body) {
  trace_axes(session, loop, names, {}, body);
}

ir::Stmt unroll_short_loops(const ir::Stmt& stmt, int64_t steps) {
  const int64_t too_many = std::min<int64_t>(steps, INT16_MAX) + 1;
  return ir::rewrite(stmt, [&](const ir::Stmt& each) {
    if (!each.as<ir::For>()) return each;
    ir::For loop = *each.as<ir::For>();
    if (std::exchange(loop.loop_kind, ForKind::Unrolled) != ForKind::Serial || loop.stages > 1)
      return each;
    const ir::Stmt unrolled = each.with(loop);
    return count_steps(unrolled, too_many) < too_many ? unrolled : each;
  });
}

Value serial_loop(Session& session, const Arguments& arguments) {
  return session.call(counted_loop("range", ForKind::Serial), arguments);
}

ForKind to_thread_axis(Session& session, const Value& tag) {
  const std::string& name = session.to_str(tag, "`thread`");
  std::vector<std::string> known;
  for (const auto& [spelling, kind] : kThreadAxes) {
    if (name == spelling) return kind;
    known.emplace_back(spelling);
  }
  session.refuse("\"{}\" is not a thread axis{}", name, suggestion(name, known));
}

Expr narrowed(const Expr& extent) {
  return ir::as_int(extent) ? ir::index_constant(ir::as_int(extent).value()) : extent;
}

void define_loops(Vocabulary& words) {
  words.set("serial", counted_loop("T.serial", ForKind::Serial));
  // A loop for CPU cores, which a GPU thread runs in order.
  words.set("parallel", counted_loop("T.parallel", ForKind::Serial));
  words.set("vectorized", counted_loop("T.vectorized", ForKind::Vectorized));
  words.set("unroll", counted_loop("T.unroll", ForKind::Unrolled));
  words.def("T.grid(*extents, dtype=None)", make_grid);
  words.def("T.thread_binding(start, stop=None, thread=None, *, annotations=None)", make_binding);
  for (const auto& [name, op] :
       {std::pair("break_loop", ir::Op::Break), {"continue_loop", ir::Op::Continue}})
    words.def(fmt::format("T.{}()", name), [op = op](Session& session, const Bound&) {
      if (!Script::of(session).innermost(BlockKind::Loop))
        session.refuse("this needs a loop around it");
      leave_iteration(session, op);
      return Value();
    });
  words.alias("Break", "break_loop");
  words.alias("Continue", "continue_loop");
  words.alias("break_", "break_loop");
  words.alias("continue_", "continue_loop");
}

}  // namespace tirc::tvmscript
