#include "passes/analysis/scheduling.h"

namespace tirc::passes {
namespace {

bool is_between_roles(SyncScope scope) {
  return scope == SyncScope::Block || scope == SyncScope::Cluster;
}

}  // namespace

bool is_scheduled_by_hand(const Stmt& kernel) {
  const KernelOptions& options = kernel.as<Kernel>()->options;
  return options.fixed_launch || options.cooperative || waits_by_hand(kernel) ||
         contains_a<ThreadSet>(kernel) || calls(kernel, [](const OpInfo& row) {
           return row.traits.mbarrier || row.feature == Feature::RegisterResizing ||
                  is_between_roles(row.traits.acquires) || is_between_roles(row.traits.releases);
         });
}

bool waits_by_hand(const Stmt& stmt) {
  return calls(stmt, [](const OpInfo& row) { return row.traits.by_hand; });
}

Expr is_one_wave(const Kernel& kernel, const Target& target) {
  const int64_t most = target.limits.num_sms;
  Expr blocks = constant(kInt64, 1);
  for (const Expr& extent : kernel.grid)
    blocks = blocks * minimum(maximum(cast(kInt64, extent), 0), most + 1);
  return le(blocks, most);
}

bool can_specialize(const Stmt& kernel) {
  constexpr int kMostConsumers = 4 * kWarpgroupSize;
  const int threads = kernel.as<Kernel>()->threads[0];
  return !is_scheduled_by_hand(kernel) && calls(kernel, Op::TileWgmma) &&
         threads <= kMostConsumers && threads % kWarpgroupSize == 0;
}

}  // namespace tirc::passes
