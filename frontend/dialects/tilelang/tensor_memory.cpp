// What surrounds a GEMM into tensor memory: its arrival, its pair of blocks and its scales.
#include "frontend/dialects/tilelang/by_hand.h"
#include "frontend/dialects/tilelang/kernel.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/loop.h"
#include "frontend/dialects/trace/scalar.h"
#include "ir/builder.h"

namespace tirc::tilelang {
namespace {

using ir::Expr;
using ir::Op;

constexpr int kBothBlocks = 0b11;
constexpr int kScaledRows = 128;  // In one piece of scales, which fills four columns.
constexpr int kColumnsOfPiece = 4;
constexpr int kFinestScale = 32;

// The start of a part of tensor memory that has room for the scales of this many rows.
Expr to_scales(Session& session, const Value& value, int64_t rows, const Expr& skipped) {
  ir::Region region = to_region(session, value, "the scales");
  const int64_t columns = (rows + kScaledRows - 1) / kScaledRows * kColumnsOfPiece;
  if (region.view.space() != ir::Space::Tensor || region.view.type.bits() != 32 ||
      region.origin.size() < 2)
    session.refuse("scales lie in tensor memory, four to a uint32, and `{}` does not",
                   region.view.name());
  Expr& first = region.origin.back();
  first = first + skipped;
  if (session.builder().can_prove(ir::lt(region.view.shape.back(), first + columns)))
    session.refuse("the scales of {} rows need {} columns of `{}`", rows, columns,
                   region.view.name());
  return ir::address(region.view, region.origin);
}

Value copy_scales(Session& session, const Bound& args) {
  Builder& builder = tile_builder(session, "T.tcgen05_cp_warpx4");
  if (session.truth(args["use_2cta"])) pair_products(session);
  const ir::Region source = to_region(session, args[0], "the source");
  const std::optional<ir::Shape> extents = ir::as_ints(source.extents);
  if (source.view.space() != ir::Space::Shared || source.view.type.bits() != 32 || !extents ||
      extents->empty() || ir::element_count(*extents) != extents->back() ||
      extents->back() % kScaledRows != 0)
    session.refuse("T.tcgen05_cp_warpx4 copies one row of shared uint32, in pieces of {}",
                   kScaledRows);
  const Expr skipped = to_index(session, args["tmem_col_offset"], "`tmem_col_offset`");
  for (int64_t piece = 0; piece < extents->back() / kScaledRows; ++piece) {
    ir::Exprs from = source.origin;
    from.back() = from.back() + piece * kScaledRows;
    builder.perform(Op::Tcgen05CopyScales,
                    {to_scales(session, args[1], kScaledRows, skipped + piece * kColumnsOfPiece),
                     ir::address(source.view, from)});
  }
  return {};
}

Value arrive(Session& session, const Bound& args) {
  ir::Exprs operands = {to_barrier(session, args[0])};
  if (session.truth(args[1])) {
    pair_products(session);
    operands.push_back(ir::int32(kBothBlocks));
  }
  session.kernel_builder("T.tcgen05_mma_arrive").perform(Op::Tcgen05Arrive, operands);
  return {};
}

}  // namespace

void pair_products(Session& session) {
  ir::KernelOptions& options = session.kernel_builder("a paired GEMM").kernel.value().options;
  if (options.cluster != 2)
    session.refuse("two blocks can share a GEMM only in a cluster of 2, not of {}",
                   options.cluster);
  options.cta_pairs = true;
}

void add_scales(Session& session, const Bound& args, ir::Gemm& gemm) {
  const ir::Shape sums = ir::as_ints(gemm.c.extents).value();
  gemm.scales = {to_scales(session, args["SFA_tmem"], sums[sums.size() - 2], ir::int32(0)),
                 to_scales(session, args["SFB_tmem"], sums.back(), ir::int32(0))};
  gemm.first_k = ir::cast(ir::kInt32, to_index(session, args["k_start"], "`k_start`"));
  for (const char* name : {"sf_a_granularity_k", "sf_b_granularity_k"}) {
    const int64_t depth = to_constant(session, args[name], fmt::format("`{}`", name));
    if (depth <= 0 || depth % kFinestScale != 0)
      session.refuse("`{}` must be a positive multiple of {}, not {}", name, kFinestScale, depth);
    gemm.scale_depths.push_back(depth);
  }
}

void define_tensor_memory(Vocabulary& words) {
  words.def("T.tcgen05_mma_arrive(mbar, arrive_2cta=False)", arrive);
  words.def("T.tcgen05_cp_warpx4(smem_src, tmem_dst, tmem_col_offset=0, *, use_2cta=False)",
            copy_scales);
  // A block keeps its tensor memory until it ends.
  words.def("T.deallocate_tmem(tmem)", [](Session&, const Bound&) { return Value(); });
}

}  // namespace tirc::tilelang
