// Gives each kernel the tiles and the split of its main loop that the cost model finds fastest.
//
// An author picks one tile for all shapes. With 128 x 256, a GEMM of 256 x 4096 has 32 blocks
// for 132 multiprocessors, and one of 3072 x 3072 has a third wave that is nearly empty. Where the
// program cannot tell (tile_axes.h), the first becomes 128 blocks of 64 x 128, and the second two
// full waves of 192 x 192. Where even small tiles are too few, blocks share a tile's loop; and
// where no tile size fills the last wave, that wave's blocks do (stream_k.h).
//
// With dynamic sizes a few tilings are built, and the host runs the one predicted for its sizes:
//
//   time_0 = ...; time_1 = ...          expressions of the sizes
//   if time_1 < time_0: kernel with tiling 1
//   else:               kernel as written
#include <fmt/ranges.h>

#include <algorithm>

#include "passes/analysis/allocations.h"
#include "passes/analysis/matrix_operand.h"
#include "passes/analysis/scheduling.h"
#include "passes/grid/prediction.h"
#include "passes/grid/resize_tiles.h"
#include "passes/grid/stream_k.h"
#include "passes/grid/tilings.h"
#include "passes/grid/winners.h"

namespace tirc::passes {
namespace {

// The model is too coarse to overrule an author for less.
constexpr int kMarginDivisor = 32;
constexpr int64_t kMarginPicoseconds = 400'000;

// The loop's last GEMM, whose accumulator has the axes that matter.
const Gemm* last_gemm(const Stmt& loop) {
  const Gemm* found = nullptr;
  visit(loop, [&](const Stmt& stmt) {
    if (stmt.as<Gemm>()) found = stmt.as<Gemm>();
  });
  return found;
}

class GridPlanner {
 public:
  GridPlanner(const Stmt& kernel, const MainLoop& main, Site& site, const PassContext& context)
      : stmt_(kernel), kernel_(*kernel.as<Kernel>()), main_(main), site_(site), context_(context) {}

  Stmt run() {
    const Gemm* gemm = last_gemm(main_.loop);
    if (gemm) axes_ = find_gemm_axes(stmt_, main_.loop, *gemm, site_);
    const TilingRules rules = find_rules(gemm);
    if (!rules.may_resize || !context_.target.has(Feature::Hopper))
      axes_.rows.may_step_back = axes_.columns.may_step_back = false;
    const Workload work = measure_workload(stmt_, main_, axes_, site_, context_.target);
    given_ = {{axes_.rows.size, axes_.columns.size, axes_.depth.size},
              static_cast<int>(kernel_.threads[0])};
    const std::vector<Tiling> tilings = list_tilings(given_, axes_, work, rules, context_.target);
    const CostModel model(kernel_, trips(), axes_, work, context_.target);
    Exprs times;
    for (const Tiling& tiling : tilings) times.push_back(model.time(tiling));
    if (as_int(times[0]) || !work.is_plain_gemm)
      times[0] = times[0] - times[0] / kMarginDivisor - kMarginPicoseconds;
    std::vector<Winner> winners = choose_winners(times);
    // The host may launch this kernel only for a range of the size.
    std::erase_if(winners, [&](const Winner& each) {
      return each.index > 0 && !may_win(each, site_.analyzer());
    });
    if (winners.empty()) return stmt_;
    explain(gemm);

    Stmts lets;
    Stmt choice;
    Expr best_so_far;
    for (const Winner& winner : winners) {
      const Tiling& tiling = tilings[winner.index];
      time_ = time_ ? minimum(time_, model.time(tiling)) : model.time(tiling);
      std::vector<std::string> plan = {describe(tiling, gemm),
                                       fmt::format("bound by {}", model.bottleneck(tiling))};
      if (winners.size() > 1)
        plan.push_back("runs where it is predicted fastest" +
                       (winner.sizes.empty() ? "" : ", as at " + winner.sizes));
      const Stmt tiled =
          with_tiling(tiling, winner.typical_time, plan, winners.size() > 1 && winner.index > 0);
      const Stmt kernel = with_splits(tiled, tiling);
      if (winners.size() == 1) return kernel;
      const Var time("time", kInt64), best("best", kInt64);
      lets.push_back(stmt_.with(Let{time, times[winner.index]}));
      // The prediction implies these, but later passes can learn them only from a condition.
      const Expr is_small = tiling.uses_workspace ? fits_workspace(tiled.as<Kernel>()->grid,
                                                                   tiling.splits, context_.target)
                            : tiling.is_one_wave ? is_one_wave(*tiled.as<Kernel>(), context_.target)
                                                 : boolean(true);
      choice = choice ? stmt_.with(If{logical_and(lt(time, best_so_far), is_small), kernel, choice})
                      : kernel;
      lets.push_back(stmt_.with(Let{best, best_so_far ? minimum(best_so_far, time) : Expr(time)}));
      best_so_far = best;
    }
    return seq({seq(lets), choice});
  }

  // Of the fastest kernel that `run` has made.
  const Expr& time() const { return time_; }

 private:
  bool is_known_to_host(const Expr& expr) const {
    return is_pure(expr) && !uses_any(expr, defined_vars(stmt_));
  }

  // Of the block in the middle of the grid. Where loaded data decide, the rest of the model still
  // holds, so long as the loop is not split.
  Expr trips() const {
    constexpr int kTypicalTrips = 32;
    Substitution middle;
    for (size_t dim = 0; dim < kernel_.grid.size(); ++dim)
      middle[kernel_.block_vars[dim].id()] = cast(kInt32, (kernel_.grid[dim] - 1) / 2);
    const Expr extent = substitute(main_.loop.as<For>()->extent, middle);
    return is_known_to_host(extent) ? extent : int32(kTypicalTrips);
  }

  TilingRules find_rules(const Gemm* gemm) const {
    // A loop that carries more than accumulators, such as attention's, is beyond the model.
    const bool is_modelled = !main_.accumulators.empty() && main_.carries_only_accumulators;
    const bool sums_by_layout = context_.batch_invariant && contains_a<Reduce>(stmt_);
    return {
        gemm && gemm->metadata.empty() && is_modelled && !context_.keeps_tiles && !sums_by_layout,
        main_.split_obstacle.empty() && is_known_to_host(main_.loop.as<For>()->extent) &&
            !context_.batch_invariant,
        context_.batch_invariant, !as_ints(kernel_.grid),
        // The author's own overlap of launches would let a later kernel start too early.
        !kernel_.options.dependent_launch && !calls(stmt_, Op::GridDependencyLaunch) &&
            std::ranges::all_of(main_.accumulators, [](const Accumulator& each) {
              return each.storage->type.bits() >= 8;
            })};
  }

  // Only a kernel that leaves the GPU partly idle has lost anything.
  void explain(const Gemm* gemm) const {
    const std::optional<Shape> grid = as_ints(kernel_.grid);
    if (!gemm || !grid || 2 * element_count(*grid) > context_.target.limits.num_sms) return;
    for (const std::string& obstacle : axes_.obstacles)
      context_.diagnostics.remark(stmt_.location(), obstacle);
    if (!main_.split_obstacle.empty())
      context_.diagnostics.remark(main_.loop.location(),
                                  "blocks do not share this loop: " + main_.split_obstacle);
  }

  std::string describe(const Tiling& tiling, const Gemm* gemm) const {
    std::string text =
        gemm ? fmt::format("tiles of {}", fmt::join(tiling.sizes, " x ")) : "tiles as written";
    if (tiling.sizes != given_.sizes)
      text += fmt::format(" for the source's {}", fmt::join(given_.sizes, " x "));
    if (tiling.splits > 1)
      text += fmt::format(", each loop{} split among {} blocks{}",
                          tiling.splits_last_wave ? " of the last wave" : "", tiling.splits,
                          tiling.uses_workspace ? ", through the workspace" : "");
    return text;
  }

  Stmt with_tiling(const Tiling& tiling, int64_t picoseconds, const std::vector<std::string>& plan,
                   bool is_variant = false) const {
    const bool changes = tiling.sizes != given_.sizes || tiling.threads != given_.threads;
    Stmt result = changes ? without_layouts(stmt_) : stmt_;
    for (const size_t index : resizing_order(axes_)) {
      TileAxis axis = index == 0 ? axes_.rows : axes_.columns;
      axis.may_step_back &= tiling.may_overlap();
      result = resize_tiles(result, axis, tiling.sizes[index]);
    }
    result = resize_tiles(result, axes_.depth, tiling.sizes[2]);
    Kernel kernel = *result.as<Kernel>();
    kernel.threads = {tiling.threads};
    if (changes) kernel.options.min_blocks_per_sm = 0;
    // Pairs would double a variant, since order-blocks keeps a kernel without them for one wave.
    kernel.options.forgoes_pairs = is_variant && context_.target.has(Feature::Wgmma);
    // The model ranks the tiles of other loops worse than their authors do.
    if (contains_a<Gemm>(stmt_) && main_.carries_only_accumulators)
      kernel.options.predicted_ns =
          static_cast<int>(std::clamp<int64_t>(picoseconds / 1000, 1, INT32_MAX));
    kernel.options.plan.insert(kernel.options.plan.end(), plan.begin(), plan.end());
    return with_new_storage_ids(result.with(kernel));
  }

  Stmt with_splits(const Stmt& stmt, const Tiling& tiling) const {
    Kernel kernel = *stmt.as<Kernel>();
    if (tiling.splits_last_wave) {
      const std::optional<LastWave> last =
          find_last_wave(kernel.grid, context_.target.limits.num_sms);
      if (!last) return stmt;
      Tiling of_rest = tiling;
      of_rest.splits_last_wave = false;
      const auto [whole_waves, rest] = last->cut(stmt);
      return seq({whole_waves, with_splits(rest, of_rest)});
    }
    if (tiling.uses_workspace)
      return split_through_workspace(stmt, tiling.splits, site_, context_.target);
    kernel.options.splits = tiling.splits;
    return stmt.with(kernel);
  }

  const Stmt& stmt_;
  const Kernel& kernel_;
  const MainLoop& main_;
  Site& site_;
  const PassContext& context_;
  GemmAxes axes_;
  Tiling given_;
  Expr time_;
};

// The model does not see how GEMMs overlap the arithmetic between them, nor how well a narrow tile
// streams. Its choices for such loops are slower than their authors'.
bool is_within_model(const MainLoop& main) {
  int gemms = 0;
  visit(main.loop, [&](const Stmt& stmt) { gemms += stmt.as<Gemm>() != nullptr; });
  const bool computes = contains(main.loop, [](const Stmt& stmt) {
    return stmt.as<Parallel>() && touches(stmt, Space::Fragment);
  });
  return main.carries_only_accumulators && (gemms == 1 || (gemms > 1 && !computes));
}

}  // namespace

Expr predict_kernel(const Stmt& kernel, Site& site, const PassContext& context) {
  const std::optional<MainLoop> main = find_main_loop(kernel, site.function());
  if (!main || !main->loop.as<For>() || !is_within_model(*main) ||
      !regrouping_obstacle(kernel, site.function()).empty())
    return {};
  GridPlanner planner(kernel, *main, site, context);
  planner.run();
  return planner.time();
}

void plan_grid(Module& module, const PassContext& context) {
  std::set<const void*> bodies;
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    // A fallback for odd sizes shares its fast variant's body, and is not worth more code.
    if (!bodies.insert(kernel.as<Kernel>()->body.identity()).second) return kernel;
    const std::optional<MainLoop> main = find_main_loop(kernel, site.function());
    if (!main || !main->loop.as<For>()) return kernel;
    if (const std::string obstacle = regrouping_obstacle(kernel, site.function());
        !obstacle.empty()) {
      if (contains_a<Gemm>(kernel) && main->carries_only_accumulators)
        context.diagnostics.remark(kernel.location(), "the grid stays as written: " + obstacle);
      return kernel;
    }
    return GridPlanner(kernel, *main, site, context).run();
  });
}

}  // namespace tirc::passes
