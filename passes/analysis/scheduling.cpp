#include "passes/analysis/scheduling.h"

#include "passes/analysis/accesses.h"

namespace tirc::passes {
namespace {

bool is_between_roles(SyncScope scope) {
  return scope == SyncScope::Block || scope == SyncScope::Cluster;
}

}  // namespace

bool has_own_roles(const Stmt& kernel) {
  return kernel.as<Kernel>()->options.fixed_launch || waits_by_hand(kernel) ||
         contains(kernel,
                  [](const Stmt& stmt) {
                    return stmt.as<ThreadSet>() && calls(stmt, Op::SyncThreads);
                  }) ||
         calls(kernel, [](const OpInfo& row) {
           return row.traits.mbarrier || row.feature == Feature::RegisterResizing ||
                  is_between_roles(row.traits.acquires) || is_between_roles(row.traits.releases);
         });
}

bool is_scheduled_by_hand(const Stmt& kernel) {
  return kernel.as<Kernel>()->options.cooperative || has_own_roles(kernel);
}

bool waits_by_hand(const Stmt& stmt) {
  return calls(stmt, [](const OpInfo& row) { return row.traits.by_hand; });
}

bool may_end_early(const Stmt& stmt) {
  return stmt.as<While>() || (stmt.as<For>() && can_leave(stmt.as<For>()->body));
}

Expr is_one_wave(const Kernel& kernel, const Target& target) {
  const int64_t most = target.limits.num_sms;
  // Pipelined loops are split only to fill one wave.
  if (kernel.options.cluster > 1 && kernel.options.splits > 1) return boolean(true);
  Expr blocks = constant(kInt64, 1);
  for (const Expr& extent : kernel.grid)
    blocks = blocks * minimum(maximum(cast(kInt64, extent), 0), most + 1);
  return le(blocks, most);
}

// Only the binding of a tile's number has the size of the grid and the new block's index in it.
bool is_loop_over_tiles(const Stmt& loop, const Kernel& kernel) {
  const auto* rounds = loop.as<For>();
  return kernel.options.persistent && rounds && contains(rounds->body, [&](const Stmt& stmt) {
           const auto* let = stmt.as<Let>();
           return let && uses(let->value, rounds->var) && uses(let->value, kernel.block_vars[0]) &&
                  calls(stmt, Op::GridSize);
         });
}

bool can_specialize(const Stmt& kernel, const Target& target) {
  constexpr int kMostConsumers = 4 * kWarpgroupSize;
  const int threads = kernel.as<Kernel>()->threads[0];
  const bool feeds_mma = target.has(Feature::Hopper) && calls(kernel, Op::TileGemm) &&
                         (!target.has(Feature::Wgmma) || !contains_a<Reduce>(kernel));
  // One consumer stands for its block at a barrier of the grid.
  return !(calls(kernel, Op::TileWgmma) ? has_own_roles(kernel) : is_scheduled_by_hand(kernel)) &&
         (calls(kernel, Op::TileWgmma) || calls(kernel, Op::TileTensorGemm) || feeds_mma) &&
         threads <= kMostConsumers && threads % kWarpgroupSize == 0;
}

}  // namespace tirc::passes
