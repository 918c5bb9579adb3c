// The loops that a `for` statement can run over.
#include <algorithm>

#include "frontend/dialects/tilelang/call_annotations.h"
#include "frontend/dialects/tilelang/kernel.h"
#include "frontend/dialects/tilelang/layouts.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/loop.h"
#include "frontend/dialects/trace/scalar.h"
#include "ir/builder.h"

namespace tirc::tilelang {
namespace {

Value make_loop(std::vector<Axis> axes, ir::ForKind kind = ir::ForKind::Serial) {
  auto loop = eval::make<Loop>();
  loop->axes = std::move(axes);
  loop->kind = kind;
  return loop;
}

Value make_nest(Session& session, const Values& extents) {
  if (extents.empty()) session.refuse("a loop needs at least one extent");
  std::vector<Axis> axes;
  for (const Value& extent : extents) axes.push_back(to_axis(session, extent));
  return make_loop(std::move(axes));
}

Value make_parallel(Session& session, const Bound& args) {
  Value loop = make_nest(session, args.rest());
  loop.as<Loop>()->is_parallel = true;
  const Value annotated =
      CallAnnotations(session, args, "parallel_loop_layout").get("parallel_loop_layout");
  const Value layout = args["loop_layout"].is_none() ? annotated : args["loop_layout"];
  if (!layout.is_none())
    loop.as<Loop>()->layout =
        to_loop_layout(session, layout, to_shape(session, Value::tuple(args.rest())));
  return loop;
}

Value make_pipelined(Session& session, const Bound& args) {
  tile_builder(session, "T.Pipelined");
  require_hints(session, args);
  int64_t stages = to_constant(session, args["num_stages"], "`num_stages`");
  if (stages < 0) session.refuse("`num_stages` cannot be negative");
  if (session.truth(args["stage"])) {
    for (const Value& stage : session.to_values(args["stage"]))
      stages = std::max(stages, session.to_int(stage, "a stage") + 1);
    session.report(Severity::Remark,
                   "only the depth is taken from `stage=`; tirc makes the schedule");
  }
  Value loop = make_loop({to_axis(session, args["start"], args["stop"])});
  constexpr int64_t kMostStages = 32;
  loop.as<Loop>()->stages = std::min(stages, kMostStages);
  return loop;
}

// Tiles are numbered panel by panel; a panel is `group` wide along the last dimension.
ir::Exprs tile_coordinates(Builder& builder, const ir::Exprs& domain, const ir::Expr& group,
                           const ir::Expr& tile) {
  ir::Expr panel_size = group;
  for (size_t dim = 0; dim + 1 < domain.size(); ++dim) panel_size = panel_size * domain[dim];
  const ir::Expr first = builder.let("panel_start", tile / panel_size * group);
  const ir::Expr width = builder.can_prove(ir::eq(domain.back() % group, 0))
                             ? group
                             : ir::minimum(group, domain.back() - first);
  ir::Exprs coordinates(domain.size());
  coordinates.back() = builder.let("coordinate", first + tile % panel_size % width);
  ir::Expr rest = tile % panel_size / width;
  for (size_t dim = domain.size() - 1; dim-- > 0; rest = rest / domain[dim])
    coordinates[dim] = builder.let("coordinate", rest % domain[dim]);
  return coordinates;
}

Value make_persistent(Session& session, const Bound& args) {
  Builder& builder = tile_builder(session, "T.Persistent");
  require_hints(session, args);
  ir::Exprs domain = to_shape(session, args["domain"]);
  if (domain.empty()) session.refuse("a loop needs at least one extent");
  ir::Expr tiles = ir::int32(1);
  for (ir::Expr& extent : domain) tiles = tiles * (extent = builder.snapshot(extent, "extent"));
  const ir::Expr wanted =
      args["group_size"].is_none()
          ? domain.back()
          : builder.snapshot(to_index(session, args["group_size"], "`group_size`"));
  const ir::Expr group = ir::maximum(ir::minimum(wanted, domain.back()), 1);
  Value loop =
      make_loop({to_axis(session, args["index"], wrap(session, tiles), args["wave_size"])});
  loop.as<Loop>()->coordinates = [domain, group](Builder& builder, const ir::Expr& tile) {
    return tile_coordinates(builder, domain, group, tile);
  };
  return loop;
}

// Outside T.Kernel, such loops make a launch as they do in TVMScript.
Value make_launch_loop(Session& session, const Axis& axis, const std::string& tag) {
  for (const auto& [name, along_x] :
       {std::pair("blockIdx", ir::ForKind::BlockX), {"threadIdx", ir::ForKind::ThreadX}})
    for (size_t dim = 0; dim < kAxes.size(); ++dim)
      if (tag == fmt::format("{}.{}", name, kAxes[dim]))
        return make_loop({axis}, static_cast<ir::ForKind>(static_cast<int>(along_x) + dim));
  session.refuse("a loop can be bound to blockIdx or threadIdx, not {}", tag);
}

Value make_thread_binding(Session& session, const Bound& args) {
  require_hints(session, args);
  const bool tag_second = args["stop"].as_str() != nullptr;
  const std::string& tag = session.to_str(args[tag_second ? "stop" : "thread"], "`thread`");
  const Axis axis = to_axis(session, args["start"], tag_second ? Value() : args["stop"]);
  if (!session.builder("T.thread_binding").kernel) return make_launch_loop(session, axis, tag);
  const ir::Kernel& kernel = session.builder().kernel.value();
  for (size_t dim = 0; dim < kAxes.size(); ++dim) {
    if (tag != fmt::format("threadIdx.{}", kAxes[dim])) continue;
    const bool exists = dim < kernel.threads.size();
    const int64_t count = exists ? kernel.threads[dim] : 1;
    if (!ir::is_int(axis.start, 0) || !ir::is_int(axis.stop, count))
      session.refuse("a loop over {} must run from 0 to the kernel's {} threads", tag, count);
    auto loop = eval::make<Loop>();
    loop->thread = exists ? ir::Expr(kernel.thread_vars[dim]) : ir::int32(0);
    return loop;
  }
  session.refuse("a loop inside T.Kernel can be bound only to threadIdx.x, .y or .z, not {}", tag);
}

}  // namespace

void define_loops(Vocabulary& words) {
  const auto counted = [](ir::ForKind kind) {
    return [kind](Session& session, const Bound& args) {
      require_hints(session, args);
      return make_loop({to_axis(session, args[0], args[1], args[2])}, kind);
    };
  };
  words.def("T.serial(start, stop=None, step=None, *, annotations=None)",
            counted(ir::ForKind::Serial));
  words.def("T.vectorized(start, stop=None, step=None, *, annotations=None)",
            counted(ir::ForKind::Vectorized));
  words.def(
      "T.unroll(start, stop=None, step=None, *, explicit=False, unroll_factor=None, "
      "annotations=None)",
      counted(ir::ForKind::Unrolled));
  words.alias("Serial", "serial");
  words.alias("Vectorized", "vectorized");
  words.alias("Unroll", "unroll");
  words.alias("parallel", "serial");  // A loop for CPU cores, which a GPU thread runs in order.
  words.def("T.grid(*extents)",
            [](Session& session, const Bound& args) { return make_nest(session, args.rest()); });
  words.def(
      "T.Parallel(*extents, coalesced_width=None, loop_layout=None, prefer_async=None, "
      "annotations=None)",
      make_parallel);
  words.def(
      "T.Pipelined(start, stop=None, num_stages=0, order=None, stage=None, sync=None, group=None, "
      "annotations=None)",
      make_pipelined);
  words.def("T.Persistent(domain, wave_size, index, group_size=8, num_stages=0, annotations=None)",
            make_persistent);
  words.def("T.thread_binding(start, stop=None, thread=None, *, annotations=None)",
            make_thread_binding);
  for (const ir::Op op : {ir::Op::Break, ir::Op::Continue})
    words.def(fmt::format("T.{}()", ir::info(op).name), [op](Session& session, const Bound&) {
      leave_iteration(session, op);
      return Value();
    });
}

}  // namespace tirc::tilelang
