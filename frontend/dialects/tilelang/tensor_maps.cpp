// TMA below the level of tiles: descriptors that the author builds, and single boxes.
#include <algorithm>

#include "frontend/dialects/tilelang/by_hand.h"
#include "frontend/dialects/tilelang/call_annotations.h"
#include "frontend/dialects/tilelang/kernel.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/builder.h"
#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/pointer.h"
#include "frontend/dialects/trace/scalar.h"
#include "ir/builder.h"

namespace tirc::tilelang {
namespace {

using ir::Expr;
using ir::Op;

constexpr int kMostDimensions = 5, kLongestBoxSide = 256;
constexpr int kPieceBytes = 16, kBoxAlignment = 128, kSwizzledBoxAlignment = 1024;
constexpr int kGatheredRows = 4;

// In the order of CUtensorMapDataType. Those after these change the bits that they move.
constexpr const char* kElementTypes[] = {"uint8", "uint16",  "uint32",  "int32",   "uint64",
                                         "int64", "float16", "float32", "float64", "bfloat16"};

// It is made anew at each use, and the host/device split merges equal ones.
struct TensorMap final : eval::Object {
  explicit TensorMap(ir::MakeTensorMap made) : fields(std::move(made)) {}
  std::string type_name() const override { return "TMA descriptor"; }
  bool is_runtime_value() const override { return true; }

  const ir::MakeTensorMap fields;
};

Expr make(Session& session, ir::MakeTensorMap map) {
  Builder& builder = session.kernel_builder("a TMA descriptor");
  const auto is_known = [&](const Expr& size) { return builder.is_known_to_caller(size); };
  const ir::View& view = map.view;
  if (view.space() != ir::Space::Global || view.offset ||
      !std::ranges::all_of(view.shape, is_known) || !std::ranges::all_of(view.strides, is_known))
    session.refuse("TMA needs a tensor parameter, with extents and strides that the caller knows");
  if (map.box.back() * view.type.bytes() % kPieceBytes != 0 || std::ranges::min(map.box) < 1 ||
      std::ranges::max(map.box) > kLongestBoxSide)
    session.refuse("a TMA box has sides of 1 to {} elements, and rows of whole {}-byte pieces",
                   kLongestBoxSide, kPieceBytes);
  map.var = ir::Var(view.name() + "_map", ir::kTensorMap);
  builder.emit(map);
  builder.define(map.var);
  return map.var;
}

// The arguments of cuTensorMapEncodeTiled, with each array written out, innermost dimension first.
Value create_descriptor(Session& session, const Bound& args) {
  Builder& builder = session.builder("T.create_tma_descriptor");
  const Values& given = args.rest();
  const auto constant = [&](size_t at) { return to_constant(session, given[at], "this argument"); };
  const int64_t rank = given.size() > 1 ? constant(1) : 0;
  const size_t shape = 3, strides = shape + rank, box = strides + rank, steps = box + rank;
  const size_t interleave = steps + rank, swizzle = interleave + 1, fill = swizzle + 2;
  if (rank < 1 || rank > kMostDimensions || given.size() != fill + 1)
    session.refuse(
        "T.create_tma_descriptor takes a type, a rank of 1 to {}, a tensor, four numbers for each "
        "dimension, and four more",
        kMostDimensions);
  if (constant(0) < 0 || constant(0) >= std::ssize(kElementTypes) || constant(interleave) != 0 ||
      constant(fill) != 0 || constant(swizzle) < 0 || constant(swizzle) > 3)
    session.refuse(
        "a TMA descriptor moves 8- to 64-bit elements unchanged, with no interleave, a plain "
        "swizzle, and zeros outside the tensor");
  const ir::View& tensor = to_view(session, given[2], "the descriptor's tensor");
  ir::MakeTensorMap map{.view = {tensor.storage, to_type(session, kElementTypes[constant(0)])},
                        .swizzle_bytes = constant(swizzle) ? kPieceBytes << constant(swizzle) : 0};
  map.view.offset = tensor.offset;
  const auto size = [&](size_t at) {
    return builder.expand(to_index(session, given[at], "a size"));
  };
  for (int64_t dim = rank; dim-- > 0;) {
    if (constant(steps + dim) != 1) session.refuse("a TMA descriptor's element strides must be 1");
    const Expr bytes = size(strides + dim);
    if (dim > 0 && builder.can_prove(ir::ne(bytes % kPieceBytes, 0)))
      session.refuse("a TMA descriptor's strides are multiples of {} bytes", kPieceBytes);
    map.view.shape.push_back(size(shape + dim));
    map.view.strides.push_back(dim == 0 ? ir::int32(1) : bytes / map.view.type.bytes());
    map.box.push_back(constant(box + dim));
  }
  if (map.swizzle_bytes && map.box.back() * map.view.type.bytes() > map.swizzle_bytes)
    session.refuse("a row of this box is longer than its swizzle of {} bytes", map.swizzle_bytes);
  return eval::make<TensorMap>(std::move(map));
}

Expr to_tile_address(Session& session, const Value& value) {
  const auto pointer = as_pointer(session, value);
  const ir::Address tile = (pointer ? pointer : point_at(session, value))->target;
  if (tile.view.space() != ir::Space::Shared)
    session.refuse("TMA moves a box of shared memory, and `{}` is not there", tile.view.name());
  align_for_tma(session, tile.view);
  return {ir::kPointer, tile};
}

// (descriptor, barrier, tile, coordinates with the innermost first, eviction policy).
Value load_box(Session& session, const Bound& args) {
  const Values& given = args.rest();
  const auto* map = given.empty() ? nullptr : given[0].as<TensorMap>();
  if (!map || given.size() != map->fields.box.size() + 4)
    session.refuse(
        "T.tma_load takes a descriptor, a barrier, a pointer, one coordinate for each dimension "
        "and an eviction policy");
  ir::Exprs operands = {to_tile_address(session, given[2]), make(session, map->fields),
                        to_barrier(session, given[1])};
  for (size_t at = 3; at + 1 < given.size(); ++at)
    operands.push_back(to_int32(session, given[at], "a coordinate"));
  session.builder().perform(Op::TmaLoad, operands);
  return {};
}

// One box for each row, which every GPU with TMA can do. With a barrier it loads, else it stores.
void move_rows(Session& session, const Bound& args, const char* tensor_name, const char* tile_name,
               const Expr& barrier) {
  require_hints(session, args);
  const ir::View &tensor = to_view(session, args[tensor_name], "the tensor"),
                 &tile = to_view(session, args[tile_name], "the tile");
  const Values rows = session.to_values(args["rows"]);
  const std::optional<ir::Shape> shape = ir::as_ints(tile.shape);
  if (!shape || shape->size() != 2 || shape->front() != kGatheredRows ||
      rows.size() != kGatheredRows || tensor.shape.size() != 2 || tensor.type != tile.type ||
      shape->back() * tile.type.bytes() % kBoxAlignment != 0)
    session.refuse(
        "this moves {} rows of a matrix, each a multiple of {} bytes, with no conversion",
        kGatheredRows, kBoxAlignment);
  const Expr map = make(session, {.view = tensor, .box = {1, shape->back()}});
  Builder& builder = session.builder();
  const ir::Layout plain = ir::row_major_layout(*shape);
  if (!ir::is_whole(tile) ||
      builder.layouts.try_emplace(tile.storage->id, plain).first->second != plain)
    session.refuse("`{}` must be a whole tile with no layout", tile.name());
  for (int row = 0; row < kGatheredRows; ++row) {
    const Value first = wrap(session, ir::load(tile, {ir::int32(row), ir::int32(0)}));
    ir::Exprs operands = {to_tile_address(session, first), map};
    if (barrier) operands.push_back(barrier);
    for (const Value& coordinate : {args["col"], rows[row]})
      operands.push_back(to_int32(session, coordinate, "a coordinate"));
    builder.perform(barrier ? Op::TmaLoad : Op::TmaStore, operands);
  }
}

}  // namespace

Expr as_tensor_map(Session& session, const Value& value) {
  return value.as<TensorMap>() ? make(session, value.as<TensorMap>()->fields) : Expr();
}

void align_for_tma(Session& session, const ir::View& tile) {
  session.builder().finishers.emplace_back([storage = tile.storage](ir::Function& function) {
    function.body = ir::rewrite(function.body, [&](const ir::Stmt& stmt) {
      if (!stmt.as<ir::Allocate>() || stmt.as<ir::Allocate>()->storage != storage) return stmt;
      ir::Allocate aligned = *stmt.as<ir::Allocate>();
      aligned.alignment = kSwizzledBoxAlignment;
      return stmt.with(aligned);
    });
  });
}

void define_tensor_maps(Vocabulary& words) {
  words.def("T.create_tma_descriptor(*args)", create_descriptor);
  words.def("T.tma_load(*args)", load_box);
  constexpr std::string_view kHints = "swizzle=None, eviction_policy=None, annotations=None";
  words.def(fmt::format("T.tma_gather4(src, dst, col, rows, *, barrier, {})", kHints),
            [](Session& session, const Bound& args) {
              move_rows(session, args, "src", "dst", to_barrier(session, args["barrier"]));
              return Value();
            });
  words.def(fmt::format("T.tma_scatter4(src, dst, col, rows, *, {})", kHints),
            [](Session& session, const Bound& args) {
              move_rows(session, args, "dst", "src", {});
              return Value();
            });
  words.def("T.tma_gather4_bytes(K_box, dtype)", [](Session& session, const Bound& args) {
    return session.binary(ast::BinaryOp::Mul, args[0],
                          kGatheredRows * to_type(session, args[1]).bytes());
  });
}

}  // namespace tirc::tilelang
