// The operands of a Gemm, as tensor-core instructions see them.
#pragma once

#include "passes/analysis/thread_layouts.h"

namespace tirc::passes {

// The M of one wgmma.
inline constexpr int64_t kWarpgroupRows = 64;

// Bytes of the contracted dimension that one instruction consumes.
inline constexpr int kStepBytes = 32;

struct MatrixOperand {
  const Region& region;
  bool k_major;                 // The contracted dimension is the last.
  int step_bytes = kStepBytes;  // Along k, of one instruction.

  const View& view() const { return region.view; }
  Type type() const { return region.view.type; }
  int k_dim() const { return k_major ? 1 : 0; }
  int64_t depth() const;
  // The element at row or column `outer` of the result, and `k`.
  Exprs element(const Expr& outer, const Expr& k) const;
};

MatrixOperand operand_a(const Gemm& gemm);
MatrixOperand operand_b(const Gemm& gemm);
// The region's last two extents.
Shape matrix_shape(const Region& region);

// The columns that one wgmma instruction covers, where `threads` share a multiprocessor's
// registers.
int64_t wgmma_columns(const Gemm& gemm, WarpGrid grid, int64_t threads);
// The same for the kernel at `site`, which may yet get a producer.
int64_t wgmma_columns(const Gemm& gemm, WarpGrid grid, const Site& site);
// Whether the target, threads, types and accumulator allow wgmma, given the right shared layouts.
bool suits_wgmma(const Gemm& gemm, WarpGrid grid, const Site& site, const Target& target);
// Whether a descriptor can name each `extent` rows or columns of a shared operand with this
// swizzle.
bool suits_descriptor(const MatrixOperand& operand, int64_t extent, int swizzle,
                      Analyzer& analyzer);
// Calls `op`, one of the two kinds of descriptor, for a swizzled operand from `element` on.
Expr matrix_descriptor(Op op, const MatrixOperand& operand, const Exprs& element, const Site& site);

// Whether code holds an address in the tile and expects rows there, so that it cannot be swizzled.
bool is_addressed(const Storage& tile, const Stmt& kernel);

}  // namespace tirc::passes
