// Divides each GEMM among the warps, which fixes the layouts of its accumulator and operands, and
// takes wgmma where those allow it:
//
//   gemm(a, b, c)      ->      gemm(a, b, c, op=wgmma)     # a and b are now swizzled, and each
//                              wgmma_wait(0, c)            # warp holds bands of 16 rows of c.
#include <algorithm>
#include <tuple>

#include "passes/analysis/accesses.h"
#include "passes/analysis/allocations.h"
#include "passes/analysis/matrix_operand.h"
#include "passes/analysis/tma.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

bool accumulates_in_registers(const Stmt& stmt) {
  return stmt.as<Gemm>() && info(stmt.as<Gemm>()->op).feature != Feature::TensorMemory;
}

class InstructionChooser {
 public:
  InstructionChooser(const Stmt& kernel, const PassContext& context)
      : kernel_(kernel), context_(context) {
    // Whole rows in a warp let one GEMM feed the next, and be reduced, without leaving
    // registers.
    chained_ = contains(kernel, [](const Stmt& stmt) {
      return stmt.as<Gemm>() && stmt.as<Gemm>()->a.view.space() == Space::Fragment;
    });
  }

  Stmt run(Site& site) {
    site.visit_inside(kernel_, [&](const Stmt& stmt) {
      const auto* allocate = stmt.as<Allocate>();
      if (allocate && allocate->layout) layouts_[allocate->storage->id] = *allocate->layout;
      if (accumulates_in_registers(stmt)) lay_out_operands(stmt, site);
    });
    for (const auto& [id, tile] : swizzles_)
      if (!layouts_.contains(id) && tile.row_bytes > 0)
        layouts_[id] = swizzled_layout(as_ints(tile.storage->shape).value(), tile.storage->type,
                                       tile.row_bytes);
    return site.rewrite_inside(with_layouts(kernel_, layouts_), [&](const Stmt& stmt, Site&) {
      return accumulates_in_registers(stmt) ? choose_wgmma(stmt, site) : Stmt();
    });
  }

 private:
  struct SwizzleChoice {
    Storage storage;
    int row_bytes;
  };

  WarpGrid choose_grid(const Gemm& gemm, const Site& site) const {
    const Shape shape = matrix_shape(gemm.c);
    const auto merit = [&](WarpGrid grid) {
      const bool wgmma = suits_wgmma(gemm, grid, site, context_.target);
      int64_t preference = -(shape[0] / grid.rows + shape[1] / grid.columns);
      if (gemm.policy == WarpPolicy::FullColumn)
        preference = grid.columns;
      else if (gemm.policy == WarpPolicy::FullRow || chained_ || wgmma)
        preference = grid.rows;
      return std::tuple(grid.rows * grid.columns, wgmma, preference);
    };
    const std::vector<WarpGrid> grids = warp_grids(shape, site.thread_count());
    return *std::max_element(grids.begin(), grids.end(),
                             [&](WarpGrid a, WarpGrid b) { return merit(a) < merit(b); });
  }

  void lay_out_operands(const Stmt& stmt, Site& site) {
    const Gemm& gemm = *stmt.as<Gemm>();
    const Shape shape = matrix_shape(gemm.c);
    const int threads = site.thread_count();
    const Layout& accumulator =
        layouts_
            .try_emplace(gemm.c.view.storage->id,
                         accumulator_layout(shape, choose_grid(gemm, site), threads))
            .first->second;
    const std::optional<WarpGrid> grid = find_warp_grid(accumulator);
    if (!grid || accumulator != accumulator_layout(shape, *grid, threads))
      throw CompileError(stmt.location(),
                         fmt::format("'{}' already has a layout that tensor cores cannot "
                                     "accumulate into with these threads",
                                     gemm.c.view.name()));
    for (const Region& words : gemm.metadata)
      layouts_[words.view.storage->id] =
          metadata_layout(matrix_shape(words), gemm.a.view.type, *grid, threads);
    const bool wgmma = suits_wgmma(gemm, *grid, site, context_.target);
    for (const bool is_a : {true, false}) {
      const MatrixOperand operand = is_a ? operand_a(gemm) : operand_b(gemm);
      const Storage& storage = operand.view().storage;
      if (storage->space == Space::Fragment) {
        layouts_[storage->id] = operand_layout(matrix_shape(operand.region), operand.type(),
                                               operand.k_dim(), is_a, *grid, threads);
        continue;
      }
      int& row_bytes =
          swizzles_.try_emplace(storage->id, SwizzleChoice{storage, possible_swizzle(storage)})
              .first->second.row_bytes;
      for (int narrower = row_bytes; wgmma && narrower >= 32; narrower /= 2) {
        if (!suits_descriptor(operand, is_a ? 64 : wgmma_columns(gemm, *grid, site), narrower,
                              site.analyzer()))
          continue;
        row_bytes = narrower;
        break;
      }
    }
  }

  int possible_swizzle(const Storage& storage) const {
    const std::optional<Shape> shape = as_ints(storage->shape);
    return shape && !is_addressed(storage, kernel_) ? widest_swizzle(*shape, storage->type) : 0;
  }

  Stmt choose_wgmma(const Stmt& stmt, Site& site) const {
    Gemm gemm = *stmt.as<Gemm>();
    const WarpGrid grid = find_warp_grid(*site.layout(gemm.c.view.storage)).value();
    const auto described = [&](const MatrixOperand& operand, int64_t extent) {
      const int swizzle = swizzle_bytes(site.layout(operand.view().storage), operand.type());
      return operand.view().space() == Space::Fragment ||
             suits_descriptor(operand, extent, swizzle, site.analyzer());
    };
    if (suits_wgmma(gemm, grid, site, context_.target) && described(operand_a(gemm), 64) &&
        described(operand_b(gemm), wgmma_columns(gemm, grid, site))) {
      if (gemm.op == Op::TileWgmma) return stmt;
      gemm.op = Op::TileWgmma;
      return seq({stmt.with(gemm), perform(stmt.location(), Op::WgmmaWait,
                                           {int32(0), address(gemm.c.view, gemm.c.origin)})});
    }
    const char* needs =
        "wgmma needs whole warpgroups, 64 rows for each, B in swizzled shared memory, "
        "and operands other than 16-bit ones contiguous along K";
    if (gemm.op == Op::TileWgmma)
      throw CompileError(stmt.location(), fmt::format("wgmma_gemm cannot do this GEMM: {}", needs));
    // Few rows are as fast by mma.sync, since the tensor cores wait for memory.
    if (context_.target.has(Feature::Wgmma) && matrix_shape(gemm.c)[0] >= 64)
      context_.diagnostics.remark(stmt.location(),
                                  fmt::format("the GEMM uses mma.sync: {}", needs));
    return stmt;
  }

  const Stmt& kernel_;
  const PassContext& context_;
  bool chained_;
  LayoutMap layouts_;
  std::map<uint64_t, SwizzleChoice> swizzles_;
};

}  // namespace

void choose_gemm_instructions(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    return InstructionChooser(kernel, context).run(site);
  });
}

}  // namespace tirc::passes
