// Gives a block of a kernel without GEMMs fewer rows, where they are independent (tile_axes.h) and
// the author's number of them leaves multiprocessors idle or overflows the registers:
//
//   with Kernel(64) as bx:                          with Kernel(512) as bx:
//       copy(X[bx * 16, 0], x[16, 4096])     ->         copy(X[bx * 2, 0], x[2, 4096])
//       reduce_max(x, peak[16], dim=1)                  reduce_max(x, peak[2], dim=1)
#include "passes/grid/split_rows.h"

#include <fmt/format.h>

#include "passes/analysis/liveness.h"
#include "passes/grid/resize_tiles.h"
#include "passes/grid/tile_axes.h"
#include "passes/passes.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

// Of the largest tile, for each thread: one wide access to 16-bit elements.
constexpr int64_t kFewestElements = 8;

struct Aim {
  int64_t
      registers;  // For fragments. With more, few warps are resident to hide each other's loads.
  int64_t blocks_per_sm;
};
// A loop may share each operand that it loads among the rows, and then gains from having many.
constexpr Aim kAimWithLoops = {96, 1}, kAimWithoutLoops = {48, 4};

Storage largest_tile(const Stmt& kernel) {
  Storage largest;
  int64_t most = 0;
  visit(kernel, [&](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    if (!allocate || allocate->storage->space == Space::Local) return;
    const std::optional<Shape> shape = as_ints(allocate->storage->shape);
    if (shape && element_count(*shape) > most && touches(kernel, allocate->storage))
      largest = allocate->storage, most = element_count(*shape);
  });
  return largest;
}

// A power of two that divides the rows.
int64_t count_pieces(const Stmt& stmt, const Shape& tile, int64_t blocks, const Target& target) {
  const Kernel& kernel = *stmt.as<Kernel>();
  const int64_t registers = peak_fragment_bytes(stmt) / 4 / kernel.threads[0];
  const Aim aim = has_sequential_loop(stmt) ? kAimWithLoops : kAimWithoutLoops;
  const auto wants_more = [&](int64_t pieces) {
    return registers > aim.registers * pieces ||
           blocks < aim.blocks_per_sm * target.limits.num_sms / pieces;
  };
  int64_t pieces = 1;
  while (wants_more(pieces) && tile[0] % (2 * pieces) == 0 &&
         element_count(tile) / (2 * pieces) >= kFewestElements * kernel.threads[0])
    pieces *= 2;
  return pieces;
}

// Each extent is known to stay within its limit. A dynamic one along x has 2^31 blocks to grow in,
// which no tensor of such tiles fills.
bool fits_limits(const Kernel& before, const Kernel& after, Analyzer& analyzer,
                 const Limits& limits) {
  const std::array most = {limits.max_grid_x, limits.max_grid_y, limits.max_grid_z};
  for (size_t dim = 0; dim < after.grid.size(); ++dim) {
    const bool is_kept = dim < before.grid.size() && equal(before.grid[dim], after.grid[dim]);
    const bool has_room = dim == 0 && !as_int(after.grid[0]) && most[0] >= INT32_MAX;
    if (!is_kept && !has_room && !analyzer.can_prove(le(after.grid[dim], most[dim]))) return false;
  }
  return true;
}

}  // namespace

Stmt with_fewer_rows(const Stmt& stmt, int64_t blocks, Site& site, const Target& target) {
  const Storage tile = contains_a<Gemm>(stmt) ? nullptr : largest_tile(stmt);
  if (!tile || tile->shape.size() < 2) return stmt;
  const int64_t pieces = count_pieces(stmt, as_ints(tile->shape).value(), blocks, target);
  if (pieces == 1 || !regrouping_obstacle(stmt, site.function()).empty()) return stmt;
  TileAxis rows = find_row_axis(stmt, tile, site);
  rows.may_step_back = false;
  const int64_t size = rows.size / pieces;
  if (!rows.allows(size)) return stmt;
  Kernel kernel = *resize_tiles(without_layouts(stmt), rows, size).as<Kernel>();
  if (!fits_limits(*stmt.as<Kernel>(), kernel, site.analyzer(), target.limits)) return stmt;
  kernel.options.plan.push_back(
      fmt::format("rows: {} for each block, in place of {}", size, rows.size));
  return with_new_storage_ids(stmt.with(kernel));
}

void split_rows(Module& module, const PassContext& context) {
  if (context.keeps_tiles || context.batch_invariant) return;
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    const std::optional<Shape> grid = as_ints(kernel.as<Kernel>()->grid);
    return with_fewer_rows(kernel, grid ? element_count(*grid) : INT64_MAX, site, context.target);
  });
}

}  // namespace tirc::passes
