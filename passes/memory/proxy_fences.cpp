// A barrier orders accesses within one proxy. TMA, wgmma and the replies of cluster launch control
// use another, so they may miss a thread's write, or overwrite bytes that its load has yet to read.
//
//   x = stage[i]                        x = stage[i]
//   mbarrier_arrive(empty)      ->      fence_proxy_async()
//                                       mbarrier_arrive(empty)
//
// A fence is each thread's own affair, so it may stand under any condition.
#include "passes/memory/proxy_fences.h"

#include <algorithm>
#include <utility>

#include "passes/memory/hazards.h"
#include "passes/memory/lockstep.h"

namespace tirc::passes {
namespace {

using Unfenced = std::set<ProxyHazard>;

uint64_t barrier_of(const Call& call) { return call.args[0].as<Address>()->view.storage->id; }

class FenceInserter {
 public:
  FenceInserter(const Stmt& kernel, Site& site)
      : hazards_(kernel, Uniformity(kernel), site),
        block_threads_(kernel.as<Kernel>()->threads[0]) {
    if (!hazards_.has_authors_async_copies() ||
        hazards_.proxy_hazards(hazards_.all_accesses(kernel)).empty())
      return;
    visit(kernel, [&](const Stmt& stmt) {
      if (const Call* arrive = as_call(stmt, Op::CpAsyncArrive))
        copy_barriers_.insert(barrier_of(*arrive));
    });
  }

  Stmt fence(const Stmt& stmt, Unfenced& unfenced) {
    if (stmt.as<Seq>()) {
      Stmts stmts = statements(stmt);
      for (Stmt& each : stmts) each = fence(each, unfenced);
      return seq(stmts);
    }
    if (stmt.as<If>() || stmt.as<ThreadSet>()) return fence_branch(stmt, unfenced);
    if (is_sequential_loop(stmt)) return fence_loop(stmt, unfenced);
    return fence_leaf(stmt, unfenced);
  }

 private:
  void add(const AccessSet& accesses, Unfenced& unfenced) const {
    unfenced.merge(hazards_.proxy_hazards(accesses));
  }

  Stmt fence_leaf(const Stmt& stmt, Unfenced& unfenced) {
    const Stmt fence = perform(stmt.location(), Op::FenceProxyAsync);
    if (as_call(stmt, Op::FenceProxyAsync)) unfenced.clear();
    if (can_leave(stmt)) escaped_.insert(unfenced.begin(), unfenced.end());
    const Call* wait = as_call(stmt, Op::MbarrierWait);
    if (wait && copy_barriers_.contains(barrier_of(*wait))) return seq({stmt, fence});
    const AccessSet accesses = hazards_.all_accesses(stmt);
    const bool is_barrier = is_barrier_of(stmt, block_threads_);
    const bool hands_over =
        hazards_.writes_by_async_proxy(accesses) || calls(stmt, [](const OpInfo& row) {
          return row.traits.releases != SyncScope::None && !row.traits.opaque;
        });
    const bool needed = std::erase_if(unfenced, [&](const ProxyHazard& hazard) {
                          return is_barrier || (hands_over && hazard.is_signalled);
                        }) > 0;
    // A fence does nothing for a copy that is still in flight.
    add(hazards_.without_async_copies(accesses), unfenced);
    add(hazards_.completed_in(stmt), unfenced);
    return needed ? seq({fence, stmt}) : stmt;
  }

  Stmt fence_branch(const Stmt& stmt, Unfenced& unfenced) {
    add(hazards_.own_accesses(stmt), unfenced);
    Unfenced entry = unfenced;
    if (const auto* set = stmt.as<ThreadSet>()) {
      const ThreadRange threads{set->first, set->first + set->count};
      std::erase_if(entry, [&](ProxyHazard each) { return !threads.overlaps(each.threads); });
      std::erase_if(unfenced, [&](ProxyHazard each) { return threads.covers(each.threads); });
    } else if (stmt.as<If>()->else_body) {
      unfenced.clear();
    }
    return map_bodies(stmt, [&](const Stmt& body) {
      Unfenced inside = entry;
      Stmt result = fence(body, inside);
      unfenced.merge(inside);
      return result;
    });
  }

  // An iteration starts with what was unfenced before the loop, or what another leaves so.
  Stmt fence_loop(const Stmt& stmt, Unfenced& unfenced) {
    add(hazards_.own_accesses(stmt), unfenced);
    const Unfenced outer_escaped = std::exchange(escaped_, {});
    if (!left_by_iteration_.contains(stmt.identity())) {
      Unfenced left;
      for_each_body(stmt, [&](const Stmt& body) { fence(body, left); });
      left.merge(escaped_);
      left_by_iteration_[stmt.identity()] = left;
    }
    unfenced.merge(Unfenced(left_by_iteration_[stmt.identity()]));
    Unfenced inside = unfenced;
    Stmt result = map_bodies(stmt, [&](const Stmt& body) { return fence(body, inside); });
    escaped_ = outer_escaped;
    return result;
  }

  const Hazards hazards_;
  const int block_threads_;
  // Those that cp.async copies arrive at by themselves, which leaves their thread no moment to
  // fence them. Whoever waits there does.
  IdSet copy_barriers_;
  std::unordered_map<const void*, Unfenced> left_by_iteration_;
  Unfenced escaped_;  // At the breaks and continues of the current loop.
};

}  // namespace

Stmt insert_proxy_fences(const Stmt& kernel, Site& site) {
  if (!calls(kernel, [](const OpInfo& row) { return row.traits.async_proxy; })) return kernel;
  FenceInserter inserter(kernel, site);
  Unfenced unfenced;
  return map_bodies(kernel, [&](const Stmt& body) { return inserter.fence(body, unfenced); });
}

}  // namespace tirc::passes
