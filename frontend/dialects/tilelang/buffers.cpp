// Tensor types, allocations and views.
#include <cmath>
#include <numeric>

#include "frontend/dialects/tilelang/kernel.h"
#include "frontend/dialects/tilelang/views.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/loop.h"
#include "frontend/dialects/trace/offsets.h"
#include "frontend/dialects/trace/pointer.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/trace/tfloat32.h"
#include "frontend/eval/class.h"
#include "frontend/eval/module.h"
#include "ir/builder.h"
#include "ir/visitor.h"

namespace tirc::tilelang {
namespace {

using ir::Expr;
using ir::Space;

constexpr int64_t kMostArrivals = (1 << 20) - 1;

Expr bit_count(const ir::Exprs& shape, ir::Type type) {
  Expr bits = ir::constant(ir::kInt64, int64_t{type.bits()} * type.lanes);
  for (const Expr& extent : shape) bits = bits * extent;
  return bits;
}

Expr bits_spanned(const ir::View& view) { return bit_count({elements_spanned(view)}, view.type); }

bool is_row_major(Builder& builder, const ir::View& view) {
  const ir::Exprs dense = ir::strides_of({view.storage, view.type, view.shape}, ir::kInt64);
  for (size_t dim = 0; dim < view.strides.size(); ++dim)
    if (!ir::is_int(view.shape[dim], 1) &&
        !builder.can_prove(ir::eq(view.strides[dim], dense[dim])))
      return false;
  return true;
}

// Without `strides`, a row-major view.
Value make_view(Session& session, const ir::View& source, ir::Exprs shape, ir::Type type,
                ir::Exprs strides = {}) {
  Builder& builder = session.builder();
  ir::View view{source.storage, type, std::move(shape), std::move(strides)};
  check_strides(session, "a view", view.shape, view.strides);
  if (is_row_major(builder, view)) view.strides.clear();
  if (view.strides.empty() && !is_row_major(builder, source))
    session.refuse("`{}` has strides, so a view of it needs `strides=`", source.name());
  if (view.strides.empty() &&
      !builder.can_prove(ir::eq(bit_count(view.shape, type), bit_count(source.shape, source.type))))
    session.raise(
        "AssertionError",
        fmt::format("a view must have the size of its buffer, but {} of {} is not {} of {}",
                    describe(view.shape), type.name(), describe(source.shape), source.type.name()));
  if (!view.strides.empty() && builder.can_prove(ir::lt(bits_spanned(source), bits_spanned(view))))
    session.refuse("with these strides the view reaches past the end of `{}`", source.name());
  if (source.offset) {
    const Expr start = source.offset * source.type.bits();
    if (!session.builder().can_prove(ir::eq(start % type.bits(), 0)))
      session.refuse("`{}` may not be aligned for {}", source.name(), type.name());
    view.offset = start / type.bits();
  }
  return eval::make<Buffer>(std::move(view));
}

Value make_tensor_type(Session& session, const Bound& args) {
  auto tensor = eval::make<TensorType>();
  // Since 0.1.7, T.Tensor and T.StridedTensor take the scope as their fourth argument.
  const Values& given = args.arguments().positional;
  const bool is_scope_fourth = given.size() == 4 && given[3].as_str();
  const Value& scope = is_scope_fourth ? given[3] : args["scope"];
  const auto keyword = [&](const char* name) { return args[name].as_str() ? Value() : args[name]; };
  tensor->space = to_space(session, kTileLang, scope.is_none() ? "global" : scope);
  tensor->type = to_type(session, args["dtype"]);
  tensor->is_tfloat32 = is_tfloat32(args["dtype"]);
  tensor->shape = to_shape(session, args["shape"]);
  if (!keyword("strides").is_none()) tensor->strides = to_shape(session, args["strides"]);
  check_strides(session, "a tensor", tensor->shape, tensor->strides);
  const bool has_offset = !args["elem_offset"].is_none() && args["elem_offset"].as_int() != 0;
  if (has_offset && keyword("data").is_none()) session.refuse("`elem_offset=` needs `data=`");
  if (session.truth(args["buffer_type"]) || session.truth(args["axis_separators"]))
    session.refuse("`buffer_type=` and `axis_separators=` are not supported");
  if (keyword("data").is_none()) return tensor;
  const auto view_at = [&](const ir::Address& start) {
    ir::View window{{}, tensor->type, tensor->shape, tensor->strides};
    if (!has_offset) return view_from(session, start, window);
    window.offset =
        session.builder().snapshot(to_index(session, args["elem_offset"], "`elem_offset`"));
    Value made = view_from(session, start, window);
    made.as<Buffer>()->declared_data = args["data"];
    made.as<Buffer>()->declared_offset = wrap_index(session, window.offset);
    return made;
  };
  if (const auto pointer = as_pointer(session, args["data"])) return view_at(pointer->target);
  const ir::View& source = to_view(session, args["data"], "`data`");
  const Expr spare = bit_count(source.shape, source.type) - bit_count(tensor->shape, tensor->type);
  if (!has_offset && (!tensor->strides.empty() || session.builder().can_prove(ir::eq(spare, 0))))
    return make_view(session, source, tensor->shape, tensor->type, tensor->strides);
  return view_at({source, ir::Exprs(source.shape.size(), ir::int32(0))});
}

// TileLang's also have `from_ptr`.
class TensorMaker final : public BufferTypeMaker {
 public:
  using BufferTypeMaker::BufferTypeMaker;

  MaybeValue attribute(Interpreter& in, const std::string& name) override {
    if (name != "from_ptr") return std::nullopt;
    return in.find_module("tilelang.language")->find(in, "make_tensor");
  }
};

void define_tensor_type(Vocabulary& words, const std::string& name, std::string_view leading,
                        std::string_view scope) {
  const std::string signature = fmt::format(
      "T.{}({}, elem_offset=None, scope='{}', align=0, offset_factor=0, buffer_type='', "
      "axis_separators=None)",
      name, leading, scope);
  const Value make = eval::native(signature, [](Interpreter& in, const Bound& args) {
    return make_tensor_type(Session::of(in), args);
  });
  words.set(name, eval::make<TensorMaker>(kTileLang, "T." + name, make));
}

std::shared_ptr<Buffer> allocate(Session& session, Space space, ir::Type type, ir::Exprs shape,
                                 ir::Allocate allocation = {}) {
  const char* what = "this allocation";
  Builder& builder = space == Space::Global  ? session.builder(what)
                     : space == Space::Local ? session.kernel_builder(what)
                                             : tile_builder(session, "a tile's allocation");
  if (space == Space::Global && builder.kernel)
    session.refuse("global memory must be allocated before `with T.Kernel(...)`");
  if ((space == Space::Local || space == Space::Fragment) && !ir::as_ints(shape))
    session.report(Severity::Error,
                   fmt::format("registers need a constant shape, but {} is known only at run time",
                               describe(shape)));
  auto buffer = make_buffer({"buffer", space, type, std::move(shape), {}, session.location()});
  allocation.storage = buffer->view.storage;
  builder.allocate(std::move(allocation));
  return buffer;
}

std::shared_ptr<Buffer> with_dtype(Session& session, std::shared_ptr<Buffer> buffer,
                                   const Value& dtype) {
  if (is_tfloat32(dtype)) session.builder().tfloat32_storages.insert(buffer->view.storage->id);
  return buffer;
}

bool is_unpacked_float4(const Value& dtype) {
  return dtype.as_str() && dtype.as_str()->find("float4_e2m1_unpacked") != std::string::npos;
}

// float8_e4m3fn holds every 4-bit float exactly, and the same tensor cores multiply it. So the tile
// may get only such numbers, and must not show its bits.
Value allocate_unpacked(Session& session, ir::Exprs shape) {
  const auto tile = allocate(session, Space::Shared, {ir::Scalar::Float8E4M3}, std::move(shape));
  session.builder().finishers.emplace_back(
      [storage = tile->view.storage](const ir::Function& function) {
        ir::visit(function.body, [&](const ir::Stmt& stmt) {
          const auto* copy = stmt.as<ir::Copy>();
          if (stmt.as<ir::Gemm>() ||
              (copy && copy->op == ir::Op::TileTmaCopy &&
               copy->source.view.storage == copy->destination.view.storage) ||
              (copy && copy->source.view.type.scalar == ir::Scalar::Float4E2M1 &&
               copy->destination.view.type == storage->type))
            return;
          ir::rewrite_views(ir::map_bodies(stmt, [](const ir::Stmt&) { return ir::seq({}); }),
                            [&](const ir::View& view) {
                              if (view.storage != storage || stmt.as<ir::Seq>()) return view;
                              throw CompileError(
                                  stmt.location(),
                                  fmt::format("`{}` holds unpacked 4-bit floats, so it can only be "
                                              "loaded from float4_e2m1fn and multiplied",
                                              storage->name));
                            });
        });
      });
  return tile;
}

Value allocate_variable(Session& session, const Bound& args) {
  if (args.rest().size() + args.given("init") + args.given("scope") > 2)
    session.refuse("T.alloc_var takes a dtype, a starting value and a scope");
  // The starting value and the scope may each come by position.
  Value init = args["init"], scope = args["scope"];
  for (const Value& argument : args.rest()) (argument.as_str() ? scope : init) = argument;
  const auto buffer = with_dtype(
      session, allocate(session, Space::Local, to_type(session, args["dtype"]), {ir::int32(1)}),
      args["dtype"]);
  auto variable =
      eval::make<Scalar>(ir::load(buffer->view, {ir::int32(0)}, buffer->view.type.lanes));
  variable->is_reference = true;
  variable->unnamed = buffer->unnamed;
  if (to_space(session, kTileLang, scope) != Space::Local)
    session.refuse("T.alloc_var makes a variable of each thread; it can have no other scope");
  if (const auto real = init.as_float(); real && variable->expr.type() == ir::kFloat32 &&
                                         std::isinf(static_cast<float>(*real)) != std::isinf(*real))
    session.raise("ValueError", fmt::format("{} is too large for float32", *real));
  store(session, variable->expr, init.is_none() ? Value(0) : init);
  return variable;
}

Value allocate_barriers(Session& session, const Bound& args) {
  Builder& builder = session.kernel_builder("T.alloc_barrier");
  if (builder.current_kind() != BlockKind::Kernel)
    session.refuse("T.alloc_barrier cannot stand in a device `if` or loop");
  const Values counts = items_of(args[0]);
  auto barriers = allocate(session, Space::Shared, ir::kUInt64, {ir::int32(counts.size())},
                           {.self_ordered = true, .alignment = 8});
  const Expr is_first = ir::eq(thread_number(session, "T.alloc_barrier"), 0);
  const ir::Stmt initialize = builder.branch(is_first, [&] {
    for (size_t index = 0; index < counts.size(); ++index) {
      const int64_t count = to_constant(session, counts[index], "the number of arrivals");
      if (count < 1 || count > kMostArrivals)
        session.refuse("a barrier waits for 1 to {} arrivals, not {}", kMostArrivals, count);
      builder.perform(ir::Op::MbarrierInit,
                      {ir::address(barriers->view, {ir::int32(index)}), ir::int32(count)});
    }
    if (session.target.has(Feature::Hopper)) builder.perform(ir::Op::FenceMbarrierInit);
  });
  builder.emit(ir::If{is_first, initialize});
  builder.perform(ir::Op::SyncThreads);
  // Another block's load may complete on it.
  if (builder.kernel.value().options.cluster > 1) builder.perform(ir::Op::ClusterSync);
  return barriers;
}

Value make_output(Session& session, const Bound& args) {
  Builder& builder = session.builder("T.empty");
  if (builder.current_kind() != BlockKind::Function)
    session.refuse(
        "T.empty makes a parameter, so it cannot stand in a kernel, loop or device `if`");
  Values extents = args.rest();
  Value dtype = args["dtype"];
  if (extents.size() > 1 && extents.back().as_str()) {
    dtype = extents.back();
    extents.pop_back();
  }
  if (!args["shape"].is_none()) extents = {args["shape"]};
  const ir::Exprs shape =
      to_shape(session, extents.size() == 1 ? extents[0] : Value::tuple(extents));
  auto buffer =
      make_buffer({"out", Space::Global, to_type(session, dtype), shape, {}, session.location()});
  builder.add_parameter({.role = ir::ParameterRole::Returned, .tensor = buffer->view.storage});
  return with_dtype(session, buffer, dtype);
}

Value view_as(Session& session, const Value& buffer, const Value& shape, const Value& dtype,
              const Value& strides) {
  const ir::View& source = to_view(session, buffer, "what is viewed");
  return make_view(session, source, shape.is_none() ? source.shape : to_shape(session, shape),
                   dtype.is_none() ? source.type : to_type(session, dtype),
                   strides.is_none() ? ir::Exprs() : to_shape(session, strides));
}

}  // namespace

Value view_from(Session& session, const ir::Address& start, ir::View window) {
  Builder& builder = session.builder();
  const ir::View& source = start.view;
  if (source.space() == Space::Fragment || source.space() == Space::Tensor)
    session.refuse("a view of `{}` must cover all of it; use a slice", source.name());
  const int from = source.type.bits() * source.type.lanes,
            to = window.type.bits() * window.type.lanes;
  const int unit = std::gcd(from, to);
  const Expr first = flat_offset(start) * (from / unit);
  if (!builder.can_prove(ir::eq(first % (to / unit), 0)))
    session.refuse("this place in `{}` may not be aligned for {}", source.name(),
                   window.type.name());
  const Expr offset =
      builder.simplify(first / (to / unit) + (window.offset ? window.offset : ir::int32(0)));
  window.storage = source.storage;
  window.offset = ir::is_int(offset, 0) ? Expr() : builder.snapshot(offset, "offset");
  for (ir::Exprs* sizes : {&window.shape, &window.strides})
    for (Expr& size : *sizes) size = builder.snapshot(size, "size");
  check_strides(session, "a view", window.shape, window.strides);
  if (is_row_major(builder, window)) window.strides.clear();
  const Expr end = ir::cast(ir::kInt64, offset) * to + bits_spanned(window);
  if (builder.can_prove(ir::lt(offset, 0)) ||
      builder.can_prove(ir::lt(bits_spanned(ir::whole(source.storage)), end)))
    session.refuse("this view reaches outside `{}`", source.name());
  return eval::make<Buffer>(std::move(window));
}

void define_buffers(Session& session, Vocabulary& words) {
  constexpr std::string_view kDense = "shape, dtype='float32', data=None, strides=None";
  define_tensor_type(words, "Tensor", kDense, "global");
  define_tensor_type(words, "Buffer", kDense, "global");
  define_tensor_type(words, "StridedTensor", "shape, strides, dtype='float32', data=None",
                     "global");
  define_tensor_type(words, "SharedBuffer", kDense, "shared.dyn");
  define_tensor_type(words, "FragmentBuffer", kDense, "local.fragment");
  define_tensor_type(words, "LocalBuffer", kDense, "local");
  words.set("PrimFunc", session.native_type("PrimFunc").self());
  for (const char* name : {"PrimExpr", "Ref"})
    words.set(name, session.native_type("PrimExpr").self());

  for (const char* signature : {"T.alloc_shared(shape, dtype, scope='shared.dyn')",
                                "T.alloc_fragment(shape, dtype, scope='local.fragment')",
                                "T.alloc_local(shape, dtype, scope='local')",
                                "T.alloc_tmem(shape, dtype, scope='shared.tmem')",
                                "T.alloc_global(shape, dtype, scope='global')"})
    words.def(signature, [](Session& session, const Bound& args) -> Value {
      const Space space = to_space(session, kTileLang, args["scope"]);
      ir::Exprs shape = to_shape(session, args["shape"]);
      if (space == Space::Shared && is_unpacked_float4(args["dtype"]))
        return allocate_unpacked(session, std::move(shape));
      const auto buffer =
          allocate(session, space, to_type(session, args["dtype"]), std::move(shape));
      return with_dtype(session, buffer, args["dtype"]);
    });
  words.def("T.alloc_var(dtype, *args, init=None, scope='local.var')", allocate_variable);
  words.def("T.alloc_barrier(arrive_count)", allocate_barriers);
  words.def("T.alloc_cluster_barrier(arrive_count)", [](Session& session, const Bound& args) {
    Value barriers = allocate_barriers(session, args);
    if (session.builder().kernel->options.cluster == 1)
      session.builder().perform(ir::Op::ClusterSync);
    session.builder().cluster_barriers.insert(barriers.as<Buffer>()->view.storage->id);
    return barriers;
  });
  words.def("T.empty(*extents, shape=None, dtype='float32')", make_output);
  words.def("T.view(src, shape=None, dtype=None, strides=None)",
            [](Session& session, const Bound& args) {
              return view_as(session, args[0], args[1], args[2], args[3]);
            });
  words.def("T.reshape(src, shape)", [](Session& session, const Bound& args) {
    return view_as(session, args[0], args[1], {}, {});
  });
}

}  // namespace tirc::tilelang
