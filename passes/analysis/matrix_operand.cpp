#include "passes/analysis/matrix_operand.h"

#include <algorithm>

#include "passes/analysis/accesses.h"
#include "passes/analysis/tma.h"

namespace tirc::passes {

int64_t MatrixOperand::depth() const { return matrix_shape(region)[k_dim()]; }

Exprs MatrixOperand::element(const Expr& outer, const Expr& k) const {
  Exprs indices = region.origin;
  const size_t last = indices.size() - 1;
  indices[last - 1] = indices[last - 1] + (k_major ? outer : k);
  indices[last] = indices[last] + (k_major ? k : outer);
  return indices;
}

MatrixOperand operand_a(const Gemm& gemm) { return {gemm.a, !gemm.transpose_a}; }
MatrixOperand operand_b(const Gemm& gemm) {
  return {gemm.b, gemm.transpose_b, gemm.metadata.empty() ? kStepBytes : 2 * kStepBytes};
}

Shape matrix_shape(const Region& region) {
  return as_ints(Exprs(region.extents.end() - 2, region.extents.end())).value();
}

int64_t wgmma_columns(const Gemm& gemm, WarpGrid grid, int64_t threads) {
  const int64_t width = matrix_shape(gemm.c)[1] / grid.columns;
  // One instruction must fit the registers that a thread starts with, or ptxas gives up.
  const int64_t warpgroups = (threads + kWarpgroupSize - 1) / kWarpgroupSize;
  int64_t columns = warpgroups <= 3 ? 256 : warpgroups == 4 ? 192 : warpgroups == 5 ? 128 : 64;
  // Integer instructions come in steps of 16 columns above 32.
  while (width % columns != 0 ||
         (gemm.a.view.type.is_integer() && columns > 32 && columns % 16 != 0))
    columns -= 8;
  return columns;
}

int64_t wgmma_columns(const Gemm& gemm, WarpGrid grid, const Site& site) {
  const Kernel& kernel = *site.enclosing<Kernel>();
  return wgmma_columns(
      gemm, grid,
      std::max<int64_t>(site.thread_count() + kWarpgroupSize,
                        kernel.threads[0] * std::max(kernel.options.min_blocks_per_sm, 1)));
}

bool suits_wgmma(const Gemm& gemm, WarpGrid grid, const Site& site, const Target& target) {
  const auto allowed = [](const MatrixOperand& operand) {
    return operand.view().space() == Space::Shared && is_whole(operand.view()) &&
           (operand.k_major || operand.type().bits() == 16);
  };
  return target.has(Feature::Wgmma) && grid.rows % 4 == 0 &&
         site.first_thread() % kWarpgroupSize == 0 && allowed(operand_b(gemm)) &&
         (gemm.a.view.space() == Space::Fragment || allowed(operand_a(gemm)));
}

bool suits_descriptor(const MatrixOperand& operand, int64_t extent, int swizzle,
                      Analyzer& analyzer) {
  if (swizzle == 0) return false;
  const Exprs& origin = operand.region.origin;
  const int width = swizzle / operand.type().bytes();
  if (!analyzer.is_multiple(origin[origin.size() - 2], 8)) return false;
  if (!operand.k_major) return extent % width == 0 && analyzer.is_multiple(origin.back(), width);
  return swizzle >= operand.step_bytes &&
         analyzer.is_multiple(origin.back(), operand.step_bytes / operand.type().bytes());
}

Expr matrix_descriptor(Op op, const MatrixOperand& operand, const Exprs& element,
                       const Site& site) {
  const Layout& layout = *site.layout(operand.view().storage);
  const int swizzle = swizzle_bytes(&layout, operand.type());
  const int64_t next_column = layout.padded_extent(layout.shape.size() - 2) * swizzle;
  return call(kUInt64, op,
              {address(operand.view(), element), int32(operand.k_major ? 16 : next_column),
               int32(8 * swizzle), int32(swizzle)});
}

bool is_addressed(const Storage& tile, const Stmt& kernel) {
  return any_access(kernel, [&](const Access& access) {
    return access.view.storage == tile && access.form == Access::Form::Address &&
           !access.traits.atomic && (!access.traits.asynchronous || access.traits.async_proxy);
  });
}

}  // namespace tirc::passes
