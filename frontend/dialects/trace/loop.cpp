#include "frontend/dialects/trace/loop.h"

#include <algorithm>

#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/scalar.h"
#include "ir/builder.h"

namespace tirc::trace {
namespace {

using ir::Expr;
using ir::Stmt;

std::string name_at(const std::vector<std::string>& names, size_t axis) {
  return axis < names.size() ? names[axis] : fmt::format("i{}", axis);
}

void trace_serial(Session& session, const Loop& loop, const std::vector<std::string>& names,
                  ir::Exprs values, LoopBody body) {
  if (values.size() == loop.axes.size()) return body(values);
  Builder& builder = session.builder("a loop");
  const Location location = session.location();
  const std::string name = name_at(names, values.size());
  Axis axis = loop.axes[values.size()];
  const Expr extent = trip_count(builder, axis);
  axis.start = builder.snapshot(axis.start, name + "_start");
  axis.step = builder.snapshot(axis.step, name + "_step");
  const bool is_normal = ir::is_int(axis.start, 0) && ir::is_int(axis.step, 1);
  ir::Var counter;
  const Stmt traced = builder.nest(BlockKind::Loop, [&] {
    counter = builder.counter(is_normal ? name : name + "_trip", extent);
    values.push_back(is_normal ? counter : builder.let(name, axis.start + counter * axis.step));
    trace_serial(session, loop, names, values, body);
  });
  builder.add({ir::For{counter, extent, traced, loop.kind, loop.stages}, location});
}

bool uses_any(const ir::Exprs& exprs, const std::vector<ir::Var>& vars) {
  for (const Expr& expr : exprs)
    for (const ir::Var& var : vars)
      if (ir::uses(expr, var)) return true;
  return false;
}

// Unless the author names the one thread of each iteration, its array has no such element.
void check_local_indices(Builder& builder, const ir::Parallel& loop) {
  ir::visit(loop.body, [&](const Stmt& stmt) {
    const auto check = [&](const ir::View& view, const ir::Exprs& indices) {
      if (view.space() == ir::Space::Local && builder.is_live(view.storage) &&
          uses_any(indices, loop.vars))
        builder.messages.error(
            stmt.location(),
            fmt::format("a T.Parallel variable cannot index `{}`, of which each thread has its "
                        "own; use T.serial or T.vectorized, or make it a fragment",
                        view.name()));
    };
    if (const auto* store = stmt.as<ir::Store>()) check(store->view, store->indices);
    ir::for_each_expr(stmt, [&](const Expr& root) {
      ir::visit(root, [&](const Expr& expr) {
        if (const auto* load = expr.as<ir::Load>()) check(load->view, load->indices);
      });
    });
  });
}

void trace_parallel(Session& session, const Loop& loop, const std::vector<std::string>& names,
                    LoopBody body) {
  Builder& builder = session.kernel_builder("T.Parallel");
  const Location location = session.location();
  ir::Parallel parallel;
  for (const Axis& axis : loop.axes) {
    const Expr extent = builder.simplify(axis.stop);
    if (ir::as_int(extent) > INT32_MAX) session.refuse("a T.Parallel extent must fit int32");
    parallel.extents.push_back(builder.snapshot(ir::cast(ir::kInt32, extent), "extent"));
  }
  parallel.body = builder.nest(BlockKind::Parallel, [&] {
    for (const Expr& extent : parallel.extents)
      parallel.vars.push_back(builder.counter(name_at(names, parallel.vars.size()), extent));
    body({parallel.vars.begin(), parallel.vars.end()});
  });
  if (leaves_iteration(parallel.body, ir::Op::Continue))
    parallel.body = {ir::For{ir::Var("once", ir::kInt32), ir::int32(1), parallel.body}, location};
  if (!loop.layout || loop.layout->is_replicated()) check_local_indices(builder, parallel);
  parallel.layout = loop.layout;
  builder.add({std::move(parallel), location});
}

}  // namespace

Axis to_axis(Session& session, const Value& start, const Value& stop, const Value& step) {
  const auto bound = [&](const Value& value) { return to_index(session, value, "a loop's bound"); };
  const Expr first = bound(stop.is_none() ? Value(0) : start);
  const Expr end = bound(stop.is_none() ? start : stop);
  const Expr stride = to_index(session, step.is_none() ? Value(1) : step, "a loop's step");
  if (ir::is_int(stride, 0)) session.refuse("a loop's step cannot be zero");
  const ir::Type type = promote(promote(first.type(), end.type()), stride.type());
  return {ir::cast(type, first), ir::cast(type, end), ir::cast(type, stride)};
}

Expr trip_count(Builder& builder, const Axis& axis) {
  const Expr distance = builder.simplify(axis.stop - axis.start);
  if (ir::as_int(distance) && ir::as_int(axis.step)) {
    // Rounding up must not overflow.
    const int64_t sign = ir::as_int(axis.step).value() < 0 ? -1 : 1;
    return ir::cast(distance.type(),
                    ir::ceildiv(ir::cast(ir::kInt64, distance) * sign, axis.step * sign));
  }
  Expr upwards = ir::ceildiv(distance, axis.step);
  if (builder.can_prove(ir::lt(0, axis.step))) return upwards;
  const Expr downwards = ir::ceildiv(builder.simplify(axis.start - axis.stop), 0 - axis.step);
  return ir::if_then_else(ir::lt(0, axis.step), upwards, downwards);
}

MaybeValue Loop::iterate(Interpreter& in) {
  in.fail(
      "plain Python cannot run a device loop: only a `for` statement of a kernel or of a "
      "@T.macro can");
}

Value range_loop(Session& session, const Values& arguments) {
  if (arguments.size() > 3) session.raise("TypeError", "range expected at most 3 arguments");
  Values bounds = arguments;
  bounds.resize(3);
  auto loop = eval::make<Loop>();
  loop->axes = {to_axis(session, bounds[0], bounds[1], bounds[2])};
  return loop;
}

void trace_loop(Session& session, const Loop& loop, const std::vector<std::string>& names,
                LoopBody body) {
  if (loop.thread) return body({loop.thread});
  if (loop.is_parallel) return trace_parallel(session, loop, names, body);
  if (!loop.coordinates) return trace_serial(session, loop, names, {}, body);
  trace_serial(session, loop, {"tile"}, {}, [&](const ir::Exprs& counters) {
    body(loop.coordinates(session.builder(), counters[0]));
  });
}

void trace_elements(Session& session, const ir::Region& region, bool in_parallel, LoopBody body) {
  Builder& builder = session.builder();
  Loop loop;
  loop.is_parallel = in_parallel;
  ir::Exprs origin;
  for (size_t dim = 0; dim < region.extents.size(); ++dim) {
    origin.push_back(builder.snapshot(region.origin[dim], "origin"));
    loop.axes.push_back(to_axis(session, wrap(session, region.extents[dim])));
  }
  if (loop.axes.empty()) loop.axes = {to_axis(session, 1)};
  trace_loop(session, loop, {}, [&](const ir::Exprs& steps) {
    ir::Exprs indices = origin;
    for (size_t dim = 0; dim < indices.size(); ++dim) indices[dim] = indices[dim] + steps[dim];
    body(indices);
  });
}

void leave_iteration(Session& session, ir::Op op) {
  const char* word = op == ir::Op::Break ? "`break`" : "`continue`";
  Builder& builder = session.kernel_builder(word);
  const Moment serial = builder.innermost(BlockKind::Loop);
  const Moment parallel = builder.innermost(BlockKind::Parallel);
  if (std::max(serial, parallel) < builder.innermost(BlockKind::Kernel))
    session.refuse("{} needs a loop around it, inside the kernel", word);
  if (op == ir::Op::Break && parallel > serial)
    session.refuse("`break` cannot leave T.Parallel, whose iterations have no order");
  builder.perform(op);
}

bool leaves_iteration(const Stmt& body, ir::Op op) {
  if (body.as<ir::For>() || body.as<ir::While>()) return false;
  bool found = ir::as_call(body, op) != nullptr;
  ir::for_each_body(body, [&](const Stmt& inner) { found = found || leaves_iteration(inner, op); });
  return found;
}

Builder& tile_builder(Session& session, std::string_view what) {
  Builder& builder = session.kernel_builder(what);
  if (builder.innermost(BlockKind::Parallel))
    session.refuse("{} is the work of all threads together, and cannot stand inside T.Parallel",
                   what);
  return builder;
}

}  // namespace tirc::trace
