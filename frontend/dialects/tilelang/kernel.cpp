// T.Kernel, and the questions about it.
#include "frontend/dialects/tilelang/kernel.h"

#include "frontend/dialects/tilelang/by_hand.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/builder.h"
#include "frontend/dialects/trace/scalar.h"
#include "ir/builder.h"

namespace tirc::tilelang {
namespace {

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
    builder.cluster_shape = cluster_;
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
    ir::Kernel kernel = std::exchange(builder.kernel, std::nullopt).value();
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
  for (const Value& item : items_of(value)) {
    threads.push_back(to_constant(session, item, "`threads`"));
    if (threads.back() < 1 || threads.back() > UINT16_MAX)
      session.raise("ValueError", fmt::format("a block cannot have {} threads", threads.back()));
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

}  // namespace

ir::Expr thread_number(Session& session, std::string_view what) {
  const ir::Kernel& kernel = session.kernel_builder(what).kernel.value();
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
  words.def("T.get_cluster_dims()", [](Session& session, const Bound&) {
    const ir::Shape& shape = session.kernel_builder("T.get_cluster_dims").cluster_shape;
    return Value::list(Values(shape.begin(), shape.end()));
  });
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

}  // namespace tirc::tilelang
