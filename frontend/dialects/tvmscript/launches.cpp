// What encloses device code without being a loop: T.launch_thread, T.attr and the native ids.
#include <algorithm>

#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/tvmscript/loops.h"
#include "frontend/eval/objects.h"
#include "ir/asynchronous.h"
#include "ir/builder.h"

namespace tirc::tvmscript {
namespace {

using ir::Expr;
using ir::ForKind;
using ir::Op;
using ir::Stmt;

constexpr int kWarpSize = 32;
constexpr int kWarpgroupSize = 128;

Value make_env_thread(Session& session, const Bound& args) {
  Script& script = Script::of(session, "T.env_thread");
  const ir::Var var(session.to_str(args[0], "the thread axis"), ir::kInt32);
  script.thread_axes[var.id()] = to_thread_axis(session, args[0]);
  return script.introduce(var);
}

// `thread` is the name of an axis, or a T.env_thread.
Value launch_thread(Session& session, const Value& thread, const Value& count) {
  Script& script = Script::of(session, "T.launch_thread");
  const Expr written = to_index(session, count, "the extent");
  const Expr extent = narrowed(script.simplify(written));
  if (thread.as_str()) {
    const ir::Var var = script.counter("thread", extent);
    script.bind_rest(var, extent, to_thread_axis(session, thread));
    return script.introduce(ir::cast(written.type(), var));
  }
  const auto* scalar = thread.as<Scalar>();
  const auto* variable = scalar ? scalar->expr.as<ir::Variable>() : nullptr;
  if (!variable || !script.thread_axes.contains(variable->id))
    session.wrong_type(thread, "the thread", "the name of an axis, or a T.env_thread");
  // Launching it again only repeats its extent.
  const ir::Var var =
      script.is_live(scalar->expr) ? ir::Var("again", ir::kInt32) : ir::Var(scalar->expr);
  script.define(var);
  script.bind_rest(var, ir::cast(ir::kInt32, extent), script.thread_axes.at(variable->id));
  return thread;
}

// Without cp.async the copies are plain ones, which need no groups.
void apply_asynchronous(Session& session, const std::string& key, const Value& value) {
  if (!session.target.has(Feature::AsyncCopy)) return;
  Script& script = Script::of(session);
  if (key == "async_scope") {
    script.enclose_rest(ir::with_asynchronous_copies);
  } else if (key == "async_wait_inflight_count") {
    const Expr count = script.simplify(to_index(session, value, "the number of groups"));
    script.perform(Op::CpAsyncWait,
                   {ir::int32(std::max<int64_t>(ir::as_int(count).value_or(0), 0))});
  } else if (to_constant(session, value, "the queue") != 0) {
    session.refuse("the GPU has one queue of asynchronous copies, number 0");
  } else if (key == "async_commit_queue_scope") {
    script.enclose_rest([location = session.location()](const Stmt& body) {
      return ir::seq({body, ir::perform(location, Op::CpAsyncCommit)});
    });
  }
}

// Any other attribute is a hint.
void apply_attribute(Session& session, const Value& node, const std::string& key,
                     const Value& value) {
  Script& script = Script::of(session, "T.attr");
  if (key == "thread_extent" || key == "virtual_thread") {
    launch_thread(session, node, value);
  } else if (key == "reduce_scope") {
    script.reducer = node;
  } else if (key.starts_with("async_")) {
    apply_asynchronous(session, key, value);
  } else if ((key == "target" || key == "device_scope") && !script.in_kernel()) {
    script.bind_rest(ir::Var("device", ir::kInt32), ir::int32(1), ForKind::VirtualThread);
  } else if (key.starts_with("pragma_import_") || key == "buffer_bind_scope") {
    session.refuse("the attribute \"{}\" is not supported", key);
  }
}

Value make_attribute(Session& session, const Bound& args) {
  return enclosure(session, [node = args[0], key = args[1], value = args[2]](Session& inside) {
    if (const auto* table = node.as<eval::Dict>(); table && key.is_none())
      for (const auto& [name, setting] : table->entries())
        apply_attribute(inside, {}, inside.to_str(name, "an attribute's name"), setting);
    else
      apply_attribute(inside, node, inside.to_str(key, "an attribute's name"), value);
    return Value();
  });
}

Value open_device_entry(Session& session) {
  Script& script = Script::of(session, "T.device_entry");
  if (script.in_kernel()) session.refuse("T.device_entry cannot stand inside a kernel");
  const auto launch = script.native = std::make_shared<NativeLaunch>();
  for (ir::Var& block : launch->blocks) script.define(block = ir::Var("block", ir::kInt32));
  script.define(launch->thread = ir::Var("thread", ir::kInt32));
  script.enter_kernel();
  script.enclose_rest([&script, launch, location = session.location()](const Stmt& body) {
    script.native = nullptr;
    const int64_t threads = launch->threads ? launch->threads : launch->unit;
    if (threads % launch->unit != 0)
      throw CompileError(
          location, fmt::format("a block of {} threads does not divide into groups of {}", threads,
                                launch->unit));
    Stmt nest(ir::For{launch->thread, ir::int32(threads), body, ForKind::ThreadX}, location);
    launch->grid.resize(launch->blocks.size(), ir::int32(1));
    for (int axis = launch->blocks.size(); axis-- > 0;) {
      const auto kind = static_cast<ForKind>(static_cast<int>(ForKind::BlockX) + axis);
      const ir::Var& var = launch->blocks[axis];
      if (axis == 0 || !ir::is_int(launch->grid[axis], 1) ||
          ir::contains_expr(nest, [&](const Expr& expr) { return expr.same_as(var); }))
        nest = nest.with(ir::For{var, ir::cast(ir::kInt32, launch->grid[axis]), nest, kind});
    }
    return nest;
  });
  return {};
}

NativeLaunch& native_launch(Session& session) {
  Script& script = Script::of(session, "a thread's id");
  if (!script.native) session.refuse("this id needs T.device_entry() before it");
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

void define_launches(Vocabulary& words) {
  words.def("T.env_thread(thread_tag, dtype='int32')", make_env_thread);
  words.def("T.launch_thread(thread, extent)", [](Session& session, const Bound& args) {
    return enclosure(session, [thread = args[0], extent = args[1]](Session& inside) {
      return launch_thread(inside, thread, extent);
    });
  });
  words.def("T.attr(node, attr_key=None, value=None)", make_attribute);
  words.def("T.device_entry()",
            [](Session& session, const Bound&) { return enclosure(session, open_device_entry); });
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
