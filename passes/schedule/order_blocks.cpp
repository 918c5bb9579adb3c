// Chooses which block computes which tile, for the sake of L2, of multicast and of even work. The
// author's block variables are then computed from a tile's number (tile_order.h):
//
//   kernel(x in 16, y in 32):       ->      kernel(worker in 132, cluster=2):
//       body(x, y)                              for round in range(tiles of this worker):
//                                                   body(place of tile round * 132 + worker)
#include <algorithm>
#include <cmath>

#include "ir/arith/evaluator.h"
#include "passes/analysis/block_values.h"
#include "passes/analysis/effects.h"
#include "passes/analysis/fetches.h"
#include "passes/analysis/loop_accesses.h"
#include "passes/analysis/scheduling.h"
#include "passes/analysis/shared_plan.h"
#include "passes/analysis/tma.h"
#include "passes/passes.h"
#include "passes/schedule/tile_order.h"
#include "passes/tensor/block_pairs.h"

namespace tirc::passes {
namespace {

// Bytes that each pass of a block's loops fetches, of those that its neighbour along an axis does
// too.
struct Sharing {
  double along_x = 0;
  double along_y = 0;
  bool follows_tables = false;  // Neighbours share only where a table gives them the same expert.
};

Sharing find_sharing(const Stmt& stmt, Site& site) {
  const Kernel& kernel = *stmt.as<Kernel>();
  Sharing sharing;
  if (kernel.grid.size() < 2) return sharing;
  const Sources sources(stmt);
  site.visit_inside(stmt, [&](const Stmt& each) {
    const auto* copy = each.as<Copy>();
    if (!copy || copy->source.view.space() != Space::Global || !site.in_device_loop()) return;
    const Region& source = copy->source;
    const std::optional<Shape> shape = as_ints(source.extents);
    const Expr start = address(source.view, source.origin);
    bool x = uses(start, kernel.block_vars[0]), y = uses(start, kernel.block_vars[1]);
    if (!x && !y) {
      x = sources.depends_on(start, kernel.block_vars[0]);
      y = sources.depends_on(start, kernel.block_vars[1]);
      sharing.follows_tables |= x != y;
    }
    if (shape && x != y)
      (x ? sharing.along_y : sharing.along_x) +=
          static_cast<double>(element_count(*shape) * source.view.type.bytes());
  });
  return sharing;
}

// Whether it is neighbours along y, and never along x, that touch neighbouring addresses.
bool runs_along_y(const Stmt& stmt) {
  const std::vector<Var>& block = stmt.as<Kernel>()->block_vars;
  const auto runs_along = [&](const Var& axis) {
    return any_access(stmt, [&](const Access& access) {
      return access.view.space() == Space::Global && access.indices.size() > 1 &&
             uses(access.indices.back(), axis);
    });
  };
  return block.size() > 1 && runs_along(block[1]) && !runs_along(block[0]);
}

// So that the blocks resident at one time fetch the fewest distinct bytes.
int choose_panel(const Stmt& stmt, Sharing sharing, const Target& target) {
  constexpr int kTallestPanel = 64;
  const Kernel& kernel = *stmt.as<Kernel>();
  if (sharing.along_x == 0 && runs_along_y(stmt)) return kTallestPanel;
  if (sharing.along_x == 0 || sharing.along_y == 0)
    return kernel.grid.size() > 1 ? kernel.options.raster_panel : 0;
  // An expert has a few rows of tiles, and a taller panel would only read their inputs again.
  constexpr int kPanelOfTables = 4;
  if (sharing.follows_tables) return kPanelOfTables;
  const double best =
      std::sqrt(static_cast<double>(target.limits.num_sms) * sharing.along_y / sharing.along_x);
  return std::min(1 << std::clamp<int>(std::lround(std::log2(best)), 0, 16), kTallestPanel);
}

// For a grid of one wave. Blocks that start side by side share their requests to L2, which gains
// most for the operand that has the most tiles. So the other axis is to run fastest.
Stmt with_short_axis_first(const Stmt& stmt, Site& site, const Target& target) {
  const Sharing sharing = find_sharing(stmt, site);
  if (sharing.along_x == 0 || sharing.along_y == 0) return stmt;
  Kernel kernel = *stmt.as<Kernel>();
  // A dynamic extent is taken to fill the wave.
  const auto extent = [&](int axis) {
    const int64_t other = std::max<int64_t>(as_int(kernel.grid[1 - axis]).value_or(1), 1);
    return as_int(kernel.grid[axis]).value_or(target.limits.num_sms / other);
  };
  if (extent(1) >= extent(0) || extent(0) > target.limits.max_grid_y) return stmt;
  std::swap(kernel.grid[0], kernel.grid[1]);
  std::swap(kernel.block_vars[0], kernel.block_vars[1]);
  return stmt.with(kernel);
}

int choose_paired_axis(const Kernel& kernel, Sharing sharing, Analyzer& analyzer) {
  const auto saving = [&](int axis, double bytes) {
    return bytes > 0 && analyzer.is_multiple(kernel.grid[axis], kPairedBlocks) ? bytes : 0;
  };
  const double x = saving(0, sharing.along_x), y = saving(1, sharing.along_y);
  if (x == 0 && y == 0) return -1;
  return y >= x ? 1 : 0;
}

// The extents and conditions that decide how many GEMMs a block computes, where blocks may
// differ.
Exprs uneven_controls(const Stmt& kernel) {
  const IdSet device_vars = defined_vars(kernel);
  Exprs controls;
  visit(kernel, [&](const Stmt& stmt) {
    Expr control;
    if (const auto* loop = stmt.as<For>()) control = loop->extent;
    if (const auto* branch = stmt.as<If>()) control = branch->condition;
    if (may_end_early(stmt) && contains_a<Gemm>(stmt))
      controls.push_back(boolean(true));
    else if (control && contains_a<Gemm>(stmt) &&
             !(is_pure(control) && is_independent(control, device_vars, {})))
      controls.push_back(control);
  });
  return controls;
}

// The one axis along which a trip count grows, or -1. It is only a guess, made at large sizes.
int find_growing_axis(const Kernel& kernel, const Expr& trips) {
  constexpr int64_t kLargeSize = 1 << 16, kFarBlock = 8;
  const std::vector<Var> vars = with_variables_of(trips, kernel.block_vars);
  const std::optional<Evaluator> count = Evaluator::prepare(trips, vars);
  int found = -1;
  for (int axis = 0; count && axis < kernel.grid.size(); ++axis) {
    if (!uses(trips, vars[axis])) continue;
    Shape values(kernel.grid.size());
    values.resize(vars.size(), kLargeSize);
    const int64_t first = (*count)(values);
    values[axis] = kFarBlock;
    if (found >= 0 || (*count)(values) <= first) return -1;
    found = axis;
  }
  return found;
}

// Whether blocks differ only in that whole layers of the grid, along its slowest axis, skip their
// work. Consecutive tiles then go together, and dealing them out in turn stays even.
bool skips_only_layers(const Stmt& stmt, const Exprs& uneven) {
  const Kernel& kernel = *stmt.as<Kernel>();
  IdSet within_layer;
  for (size_t axis = 0; axis + 1 < kernel.block_vars.size(); ++axis)
    within_layer.insert(kernel.block_vars[axis].id());
  if (within_layer.empty()) return false;
  const BlockValues values(kernel.body, within_layer);
  return std::ranges::all_of(uneven, [&](const Expr& control) {
    return control.type() == kBool && !as_int(control) && !values.may_differ(control);
  });
}

// Whether a producer will run ahead.
bool will_stream(const Stmt& kernel, const Fetches& fetches, const Target& target) {
  return can_specialize(kernel, target) &&
         std::ranges::any_of(fetches.all(), [](const Fetch& fetch) { return fetch.stages() > 0; });
}

// A kernel without a main loop, as a GEMM of one step, waits for each tile's operands in full. If
// there are many tiles, the loop over them can be pipelined in its place.
bool has_only_tiles_to_overlap(const Stmt& kernel, const Fetches& fetches, const Target& target) {
  constexpr int kManyWaves = 3;
  const std::optional<Shape> grid = as_ints(kernel.as<Kernel>()->grid);
  const auto is_operand = [&](const Fetch& fetch) {
    return contains(
        kernel, [&](const Stmt& stmt) { return stmt.as<Gemm>() && touches(stmt, fetch.storage); });
  };
  // The consumers would load it themselves, with no other block on the multiprocessor to hide that.
  const auto converts = [](const Fetch& fetch) {
    const auto* copy = fetch.fill.as<Copy>();
    return copy && copy->source.view.type != copy->destination.view.type;
  };
  return can_specialize(kernel, target) && calls(kernel, Op::TileWgmma) &&
         std::ranges::none_of(fetches.all(), converts) &&
         std::ranges::any_of(fetches.all(), is_operand) && !will_stream(kernel, fetches, target) &&
         !contains(
             kernel,
             [](const Stmt& stmt) { return is_sequential_loop(stmt) && contains_a<Gemm>(stmt); }) &&
         (!grid || element_count(*grid) >= kManyWaves * target.limits.num_sms);
}

// Only TMA can send a tile to two blocks.
bool streams_by_tma(const Stmt& kernel, const Fetches& fetches, Site& site) {
  bool by_tma = !fetches.has_gates();
  site.visit_inside(kernel, [&](const Stmt& stmt) {
    by_tma = by_tma && (!fetches.find(stmt) || !stmt.as<Copy>() ||
                        plan_tma(*stmt.as<Copy>(), site).obstacle.empty());
  });
  return by_tma;
}

// A persistent block's rings stay in use during its epilogue, which can no longer borrow their
// bytes.
bool has_room_to_persist(const Stmt& kernel, const Fetches& fetches, const Target& target) {
  // Arithmetic between the GEMMs makes a trip long enough to hide a fetch.
  const int enough_stages = contains_a<Reduce>(kernel) ? 2 : 3;
  int64_t bytes = plan_shared(kernel, false).static_bytes;
  for (const Fetch& fetch : fetches.all())
    bytes += (std::clamp(fetch.stages(), 1, enough_stages) - 1) * fetch.bytes();
  return bytes < target.limits.max_shared_memory_per_block;
}

// Blocks share a fetch through L2 only if they make it at about the same time. The hardware starts
// neighbours together, while persistent blocks drift apart. That costs more than a long tile gains
// from a head start, where tables pick the tiles, as among experts, and most come from DRAM.
bool would_drift_apart(const Stmt& kernel, const Fetches& fetches) {
  constexpr int64_t kLongTileBytes = int64_t{4} << 20;
  const Sources sources(kernel, Sources::Through::Values);
  int64_t bytes = 0;
  bool follows_tables = false;
  for (const Fetch& fetch : fetches.all()) {
    const auto* copy = fetch.fill.as<Copy>();
    const auto* loop = fetch.owners.empty() ? nullptr : fetch.owners.back().as<For>();
    if (!copy || !loop) continue;
    bytes += fetch.bytes() * as_int(loop->extent).value_or(0);
    for (const Expr& index : copy->source.origin)
      follows_tables |=
          sources.any(index, [](const Expr& each) { return each.as<Load>() != nullptr; });
  }
  return follows_tables && bytes >= kLongTileBytes && !contains_a<Reduce>(kernel);
}

TileOrder choose_order(const Stmt& stmt, Site& site, const Target& target) {
  const Kernel& kernel = *stmt.as<Kernel>();
  const Fetches fetches(kernel.body, stmt, site.function());
  const Sharing sharing = find_sharing(stmt, site);
  const Exprs uneven = uneven_controls(stmt);
  const bool several_waves = !site.analyzer().can_prove(is_one_wave(kernel, target));
  const bool loops_over_tiles = has_only_tiles_to_overlap(stmt, fetches, target);
  const bool streams = loops_over_tiles || will_stream(stmt, fetches, target);

  TileOrder order;
  if (several_waves && uneven.size() == 1)
    order.growing_axis = find_growing_axis(kernel, uneven[0]);
  if (order.growing_axis >= 0) {
    // Two waves: enough to even out, and few enough lines for what they share to stay in L2.
    constexpr int64_t kTypicalLength = 32;
    const int64_t length = as_int(kernel.grid[order.growing_axis]).value_or(kTypicalLength);
    order.section = std::max<int64_t>((2 * target.limits.num_sms + length / 2) / length, 2);
  } else if (several_waves) {
    order.panel = choose_panel(stmt, sharing, target);
  }
  // A cluster is slower to start, which one wave does not make up for.
  if (streams && !loops_over_tiles && several_waves && uneven.empty() &&
      streams_by_tma(stmt, fetches, site) && calls(stmt, Op::TileWgmma) &&
      target.limits.max_blocks_per_cluster >= kPairedBlocks)
    order.paired_axis = choose_paired_axis(kernel, sharing, site.analyzer());
  if (streams && uneven.empty() && target.has(Feature::TensorMemory) &&
      target.limits.max_blocks_per_cluster >= kPairedBlocks)
    order.paired_axis = choose_pairing_axis(stmt, site);
  if (kernel.options.forgoes_pairs) order.paired_axis = -1;
  // A persistent block fetches its next tile during the epilogue of this one.
  order.persistent =
      streams && !calls(stmt, Op::GridDependencyLaunch) && several_waves &&
      (uneven.empty() || order.growing_axis >= 0 || skips_only_layers(stmt, uneven)) &&
      has_room_to_persist(stmt, fetches, target) && !would_drift_apart(stmt, fetches);
  if (order.persistent && loops_over_tiles) order.stages = 2;
  return order;
}

}  // namespace

void order_blocks(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    // Blocks that wait for each other may rely on the order in which they start.
    const KernelOptions& options = kernel.as<Kernel>()->options;
    if (may_wait_for_blocks(kernel, site.function()) || options.cluster > 1 ||
        options.fixed_launch || effects_of(kernel, site.function()).sees_launch)
      return kernel;
    const TileOrder order = choose_order(kernel, site, context.target);
    const Expr small = site.analyzer().simplify(is_one_wave(*kernel.as<Kernel>(), context.target));
    if (order.is_natural())
      return site.analyzer().can_prove(small) ? with_short_axis_first(kernel, site, context.target)
                                              : kernel;
    // The grid becomes one-dimensional.
    if (context.target.limits.max_grid_x < INT32_MAX) return kernel;
    const Stmt ordered = apply_order(kernel, order);
    // Where the size decides, a grid of one wave does without its clusters.
    return order.paired_axis < 0 || as_int(small)
               ? ordered
               : kernel.with(
                     If{small, with_short_axis_first(kernel, site, context.target), ordered});
  });
}

}  // namespace tirc::passes
