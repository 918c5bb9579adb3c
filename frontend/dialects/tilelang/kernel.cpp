// T.Kernel, the questions about it, and the loops inside it.
#include "frontend/dialects/tilelang/kernel.h"

#include <algorithm>

#include "frontend/dialects/tilelang/by_hand.h"
#include "frontend/dialects/tilelang/layouts.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/loop.h"
#include "frontend/dialects/trace/scalar.h"
#include "ir/builder.h"

namespace tirc::tilelang {
namespace {

constexpr std::string_view kAxes = "xyz";
constexpr int kDefaultThreads = 128;
constexpr int kLargestCluster = 8;

// The blocks of a cluster become neighbours along x, and keep their ranks.
ir::Kernel with_cluster_along_x(ir::Kernel kernel, const ir::Shape& cluster) {
  const int size = kernel.options.cluster;
  if (cluster[0] == size) return kernel;
  const ir::Expr x = kernel.block_vars[0];
  ir::Substitution places;
  ir::Expr rest = x % size;
  for (size_t axis = 0; axis < kernel.grid.size(); ++axis) {
    const ir::Var& var = kernel.block_vars[axis];
    places[var.id()] =
        (axis == 0 ? x / size : ir::Expr(var)) * cluster[axis] + rest % cluster[axis];
    rest = rest / cluster[axis];
    kernel.grid[axis] = kernel.grid[axis] / cluster[axis] * (axis == 0 ? size : 1);
  }
  kernel.body = ir::substitute(kernel.body, places);
  return kernel;
}

class KernelBlock final : public eval::Object {
 public:
  KernelBlock(ir::Kernel header, ir::Shape cluster, Location location)
      : header_(std::move(header)), cluster_(std::move(cluster)), location_(std::move(location)) {}
  std::string type_name() const override { return "T.Kernel"; }

  MaybeValue enter(Interpreter& in) override {
    Session& session = Session::of(in);
    Builder& builder = session.builder("T.Kernel");
    if (builder.kernel) session.refuse("T.Kernel cannot stand inside another");
    builder.open(BlockKind::Kernel);
    ir::Kernel& kernel = builder.kernel.emplace(header_);
    for (size_t axis = 0; axis < kernel.grid.size(); ++axis)
      kernel.block_vars.push_back(builder.counter(fmt::format("b{}", kAxes[axis]),
                                                  ir::cast(ir::kInt32, kernel.grid[axis])));
    for (size_t axis = 0; axis < kernel.threads.size(); ++axis)
      kernel.thread_vars.push_back(
          builder.counter(fmt::format("t{}", kAxes[axis]), ir::int32(kernel.threads[axis])));
    const Values blocks =
        wrap_indices(session, {kernel.block_vars.begin(), kernel.block_vars.end()});
    return blocks.size() == 1 ? blocks[0] : Value::list(blocks);
  }

  bool exit(Interpreter& in, const Value& exception) override {
    Builder& builder = Session::of(in).builder();
    ir::Kernel kernel = *std::exchange(builder.kernel, std::nullopt);
    kernel.body = builder.close();
    if (exception.is_none()) builder.add({with_cluster_along_x(kernel, cluster_), location_});
    return false;
  }

 private:
  ir::Kernel header_;
  ir::Shape cluster_;
  Location location_;
};

ir::Shape to_threads(Session& session, const Value& value) {
  if (value.is_none()) return {kDefaultThreads};
  ir::Shape threads;
  for (const Value& item : value.as_sequence() ? *value.as_sequence() : Values{value}) {
    threads.push_back(to_constant(session, item, "`threads`"));
    if (threads.back() < 1 || threads.back() > UINT16_MAX)
      session.refuse("a block cannot have {} threads", threads.back());
  }
  if (threads.empty() || threads.size() > kAxes.size())
    session.refuse("`threads` takes one to three extents, not {}", threads.size());
  return threads;
}

ir::Shape to_cluster(Session& session, const Value& value, ir::Exprs grid) {
  std::optional<ir::Shape> shape = ir::as_ints(to_shape(session, value.is_none() ? 1 : value));
  if (!shape || shape->size() > kAxes.size())
    session.refuse("a cluster has up to three constant extents");
  shape->resize(kAxes.size(), 1);
  grid.resize(kAxes.size(), ir::int32(1));
  const int64_t size = ir::element_count(*shape);
  if (size < 1 || size > kLargestCluster)
    session.refuse("a cluster has 1 to {} blocks, not {}", kLargestCluster, size);
  for (size_t axis = 0; axis < grid.size(); ++axis) {
    const int64_t side = (*shape)[axis];
    const std::optional<int64_t> blocks = ir::as_int(grid[axis]);
    if (blocks && *blocks % side != 0)
      session.refuse("{} blocks do not divide into clusters of {}", *blocks, side);
    // The launch itself checks a cluster along x.
    if (!blocks && side > 1 && shape->front() != size)
      session.builder("T.Kernel")
          .emit(ir::Assert{ir::eq(grid[axis] % side, 0), "the grid must divide into its clusters"});
  }
  return *shape;
}

Value make_kernel(Session& session, const Bound& args) {
  if (session.truth(args["is_cpu"])) session.refuse("T.Kernel(is_cpu=True) is not supported");
  import_source(session, args["prelude"]);
  ir::Kernel header;
  header.grid = to_shape(session, Value::tuple(args.rest()));
  if (header.grid.empty()) header.grid = {ir::int32(1)};
  if (header.grid.size() > kAxes.size())
    session.refuse("a grid has at most three extents, not {}", header.grid.size());
  header.threads = to_threads(session, args["threads"]);
  const ir::Shape cluster = to_cluster(session, args["cluster_dims"], header.grid);
  header.options.cluster = ir::element_count(cluster);
  return eval::make<KernelBlock>(std::move(header), cluster, session.location());
}

using Property = ir::Exprs (*)(const ir::Kernel&);

// `T.name(dim)` and `T.names()`. An axis that the kernel does not have gives `absent`.
void define_question(Vocabulary& words, const std::string& name, int absent, Property property) {
  const auto answers = [=](Session& session) {
    ir::Exprs exprs = property(*session.kernel_builder("T." + name).kernel);
    exprs.resize(kAxes.size(), ir::int32(absent));
    return wrap_indices(session, exprs);
  };
  words.def(fmt::format("T.{}(dim=0)", name), [=](Session& session, const Bound& args) {
    return session.item(Value::list(answers(session)), args[0]);
  });
  words.def(fmt::format("T.{}s()", name), [=](Session& session, const Bound&) {
    Values values = answers(session);
    if (name.starts_with("get_block")) values.resize(session.tracing->kernel->grid.size());
    return Value::list(values);
  });
}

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
  if (!args["loop_layout"].is_none())
    loop.as<Loop>()->layout =
        to_loop_layout(session, args["loop_layout"], to_shape(session, Value::tuple(args.rest())));
  return loop;
}

Value make_pipelined(Session& session, const Bound& args) {
  tile_builder(session, "T.Pipelined");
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
  const bool tag_second = args["stop"].as_str() != nullptr;
  const std::string& tag = session.to_str(args[tag_second ? "stop" : "thread"], "`thread`");
  const Axis axis = to_axis(session, args["start"], tag_second ? Value() : args["stop"]);
  if (!session.builder("T.thread_binding").kernel) return make_launch_loop(session, axis, tag);
  const ir::Kernel& kernel = *session.builder().kernel;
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

ir::Expr thread_number(Session& session, std::string_view what) {
  const ir::Kernel& kernel = *session.kernel_builder(what).kernel;
  ir::Expr number = kernel.thread_vars.back();
  for (size_t axis = kernel.threads.size() - 1; axis-- > 0;)
    number = number * kernel.threads[axis] + kernel.thread_vars[axis];
  return number;
}

void define_kernel(Vocabulary& words) {
  words.def(
      "T.Kernel(*blocks, threads=None, cluster_dims=None, is_cpu=False, prelude=None, name=None)",
      make_kernel);
  words.alias("ClusterKernel", "Kernel");
  define_question(words, "get_thread_binding", 0, [](const ir::Kernel& kernel) {
    return ir::Exprs(kernel.thread_vars.begin(), kernel.thread_vars.end());
  });
  define_question(words, "get_block_binding", 0, [](const ir::Kernel& kernel) {
    return ir::Exprs(kernel.block_vars.begin(), kernel.block_vars.end());
  });
  define_question(words, "get_thread_extent", 1,
                  [](const ir::Kernel& kernel) { return ir::index_constants(kernel.threads); });
  define_question(words, "get_block_extent", 1,
                  [](const ir::Kernel& kernel) { return kernel.grid; });
}

void define_loops(Vocabulary& words) {
  const auto counted = [](ir::ForKind kind) {
    return [kind](Session& session, const Bound& args) {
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
