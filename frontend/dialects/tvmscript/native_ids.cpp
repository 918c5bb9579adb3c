// T.device_entry, and the ids of blocks, warps and threads that give it its launch.
#include <algorithm>

#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/tvmscript/launches.h"
#include "ir/builder.h"
#include "ir/target.h"

namespace tirc::tvmscript {
namespace {

using ir::Expr;
using ir::ForKind;
using ir::Stmt;

Stmt with_launch(NativeLaunch& launch, const Stmt& body, const Location& location) {
  const auto is_used = [&](const ir::Var& var) {
    return ir::contains_expr(body, [&](const Expr& expr) { return expr.same_as(var); });
  };
  if (!launch.has_ids)
    return {ir::For{launch.thread, ir::int32(1), body, ForKind::VirtualThread}, location};
  const int64_t threads = launch.threads ? launch.threads : launch.unit;
  if (threads % launch.unit != 0)
    throw CompileError(
        location, fmt::format("a block of {} threads does not divide into groups of {}", threads,
                              launch.unit));
  Stmt nest(ir::For{launch.thread, ir::int32(threads), body, ForKind::ThreadX}, location);
  launch.grid.resize(launch.blocks.size(), ir::int32(1));
  for (int axis = launch.blocks.size(); axis-- > 0;) {
    const auto kind = static_cast<ForKind>(static_cast<int>(ForKind::BlockX) + axis);
    const ir::Var& var = launch.blocks[axis];
    if (axis == 0 || !ir::is_int(launch.grid[axis], 1) || is_used(var))
      nest = nest.with(ir::For{var, ir::cast(ir::kInt32, launch.grid[axis]), nest, kind});
  }
  return nest;
}

NativeLaunch& native_launch(Session& session) {
  Script& script = Script::of(session, "a thread's id");
  if (!script.native) session.refuse("this id needs T.device_entry(), with no `launch`, before it");
  script.native->has_ids = true;
  return *script.native;
}

Value introduce_all(Session& session, const ir::Exprs& ids, const Value& dtype) {
  Values values;
  for (const Expr& id : ids)
    values.push_back(Script::of(session).introduce(ir::cast(to_type(session, dtype), id)));
  return values.size() == 1 ? values[0] : Value::list(values);
}

Value block_ids(Session& session, const Bound& args) {
  NativeLaunch& launch = native_launch(session);
  size_t rank = 1;
  if (!args["extents"].is_none()) {
    const ir::Exprs grid = to_shape(session, args["extents"]);
    rank = grid.size();
    if (rank < 1 || rank > launch.blocks.size())
      session.refuse("a grid has one to three extents, not {}", rank);
    if (!launch.grid.empty() && !ir::equal(grid, launch.grid))
      session.refuse("the grid is {} here, and {} earlier", describe(grid), describe(launch.grid));
    launch.grid = grid;
  }
  return introduce_all(session, {launch.blocks.begin(), launch.blocks.begin() + rank},
                       args["dtype"]);
}

// Numbers the groups of `size` threads within those of `parent`, or within the block if that is 0.
Value group_ids(Session& session, const Bound& args, int size, int parent) {
  NativeLaunch& launch = native_launch(session);
  launch.unit = std::max<int64_t>(launch.unit, parent);
  Expr id = (parent ? launch.thread % parent : launch.thread) / size;
  if (args["extents"].is_none()) return introduce_all(session, {id}, args["dtype"]);
  const std::optional<ir::Shape> extents = ir::as_ints(to_shape(session, args["extents"]));
  if (!extents || extents->empty() || *std::min_element(extents->begin(), extents->end()) < 1 ||
      *std::max_element(extents->begin(), extents->end()) > UINT16_MAX || extents->size() > 3)
    session.refuse("the extents of threads must be one to three constants from 1 to {}",
                   UINT16_MAX);
  const int64_t threads = ir::element_count(*extents) * size;
  if (const int64_t known = parent ? parent : launch.threads; known && known != threads)
    session.refuse("these extents make {} threads, but there are {}", threads, known);
  if (!parent) launch.threads = threads;
  ir::Exprs ids;
  for (const int64_t extent : *extents) {
    ids.push_back(ids.size() + 1 < extents->size() ? id % extent : id);
    id = id / extent;
  }
  return introduce_all(session, ids, args["dtype"]);
}

}  // namespace

void open_device_entry(Session& session) {
  Script& script = Script::of(session, "T.device_entry");
  if (script.in_kernel()) session.refuse("T.device_entry cannot stand inside a kernel");
  const auto launch = script.native = std::make_shared<NativeLaunch>();
  for (ir::Var& block : launch->blocks) script.define(block = ir::Var("block", ir::kInt32));
  script.define(launch->thread = ir::Var("thread", ir::kInt32));
  script.enter_kernel();
  script.enclose_rest([&script, launch, location = session.location()](const Stmt& body) {
    script.native = nullptr;
    return with_launch(*launch, body, location);
  });
}

void define_native_ids(Vocabulary& words) {
  words.def("T.cta_id(extents=None, *, dtype='int32')", block_ids);
  for (const auto& [name, size, parent] : {std::tuple("warpgroup_id", kWarpgroupSize, 0),
                                           {"warp_id", kWarpSize, 0},
                                           {"thread_id", 1, 0},
                                           {"warp_id_in_wg", kWarpSize, kWarpgroupSize},
                                           {"thread_id_in_wg", 1, kWarpgroupSize},
                                           {"lane_id", 1, kWarpSize}})
    words.def(fmt::format("T.{}(extents=None, dtype='int32')", name),
              [size = size, parent = parent](Session& session, const Bound& args) {
                return group_ids(session, args, size, parent);
              });
}

}  // namespace tirc::tvmscript
