#include "passes/tensor/tensor_tiles.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "passes/analysis/tensor_memory.h"
#include "passes/analysis/thread_layouts.h"
#include "passes/manual/place_tensor_memory.h"

namespace tirc::passes {
namespace {

constexpr int kColumnStep = 16;
constexpr uint64_t kMostRegisters = 32;  // In one instruction.
constexpr int kLaneShift = 16;

// Calls `move` for each run of a thread's registers: its address, its first element as the first
// thread holds it, and its length.
Stmt for_each_run(const TensorTile& tile, const Expr& version, const Expr& thread,
                  FunctionRef<Stmt(const Expr&, const Shape&, int)> move) {
  const Layout& layout = tile.layout;
  const int packed = kTensorColumnBytes / tile.fragment.type.bytes();
  const int64_t pitch = layout.shape[1] / packed, share = layout.contiguous_run(1);
  const Exprs corner = layout.coordinates(thread / kWarpgroupSize * kWarpgroupSize, int32(0));
  const Expr first = tile.start + version * columns_of(tile.fragment.storage) +
                     corner[0] / kTensorLanes * pitch + corner[1] / packed +
                     thread % kWarpgroupSize / kWarpSize * (kWarpSize << kLaneShift);
  Stmts stmts;
  for (int64_t slot = 0; slot < layout.slots();) {
    const Shape element = layout.coordinates(0, slot);
    const int count =
        std::bit_floor(std::min<uint64_t>((share - slot % share) / packed, kMostRegisters));
    stmts.push_back(
        move(first + (element[0] / kTensorLanes * pitch + element[1] / packed), element, count));
    slot += int64_t{count} * packed;
  }
  return seq(stmts);
}

}  // namespace

std::optional<Layout> lane_layout(const Shape& shape, int threads) {
  if (shape.size() != 2 || shape[0] % kTensorLanes != 0 || threads % kWarpgroupSize != 0)
    return std::nullopt;
  const int64_t groups = threads / kWarpgroupSize, down = std::gcd(groups, shape[0] / kTensorLanes),
                across = groups / down;
  if (shape[1] % (across * 8) != 0) return std::nullopt;
  return complete_layout(shape, {{kTensorLanes * down, 0, 1}, {across, 1, shape[1] / across}});
}

int64_t columns_of(const Storage& fragment) {
  return (tensor_columns(*fragment) + kColumnStep - 1) / kColumnStep * kColumnStep;
}

const Gemm* as_tensor_gemm(const Stmt& stmt) {
  const auto* gemm = stmt.as<Gemm>();
  return gemm && gemm->op == Op::TileTensorGemm ? gemm : nullptr;
}

Region TensorTile::region(const Expr& version) const {
  Region one = whole_region(stack);
  one.origin[0] = version;
  one.extents[0] = int32(1);
  return one;
}

Stmt TensorTile::load(const Expr& version, const Expr& replaces, const Expr& thread,
                      const Location& at) const {
  return for_each_run(
      *this, version, thread, [&](const Expr& where, const Shape& first, int count) {
        const Var registers("columns", kUInt32.with_lanes(count));
        Stmts stmts = {{Let{registers, call(registers.type(), Op::TmemLoad, {where})}, at}};
        for (int index = 0; index < count; ++index) {
          const Exprs element = index_constants({first[0], first[1] + index});
          const Expr value = reinterpret(fragment.type, extract_lane(registers, index));
          const Expr sum = call(Op::Add, {ir::load(fragment, element), value});
          stmts.emplace_back(Store{fragment, element, select(replaces, value, sum)}, at);
        }
        return seq(stmts);
      });
}

Stmt TensorTile::store(const Expr& thread, const Location& at) const {
  const int packed = kTensorColumnBytes / fragment.type.bytes();
  return for_each_run(*this, int32(0), thread, [&](const Expr& where, Shape element, int count) {
    Exprs registers;
    for (int index = 0; index < count; ++index) {
      Exprs lanes;
      for (int lane = 0; lane < packed; ++lane, ++element[1])
        lanes.push_back(ir::load(fragment, index_constants(element)));
      registers.push_back(reinterpret(kUInt32, make_vector(lanes)));
    }
    return perform(at, Op::TmemStore, {where, make_vector(registers)});
  });
}

TensorTile TensorSpace::add(const Storage& fragment, int versions) {
  const Storage stack =
      make_storage(fragment->name + "_tensor", Space::Tensor, fragment->type,
                   {int32(versions), fragment->shape[0], fragment->shape[1]}, fragment->location);
  const Expr start = base_ + columns_;
  allocations_.emplace_back(Allocate{.storage = stack, .byte_offset = start}, fragment->location);
  columns_ += versions * columns_of(fragment);
  TensorTile tile = {whole(fragment), {}, whole(stack), start};
  visit(kernel_, [&](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    if (allocate && allocate->storage == fragment) tile.layout = *allocate->layout;
  });
  return tile;
}

Stmt TensorSpace::allocate_in(const Stmt& kernel, const Stmt& prologue) const {
  const auto starting_with = [](const Stmt& first, const Stmt& owner) {
    return map_bodies(owner, [&](const Stmt& body) { return seq({first, body}); });
  };
  return starting_with(prologue, with_tensor_memory(starting_with(seq(allocations_), kernel), base_,
                                                    columns_, kernel.location()));
}

}  // namespace tirc::passes
