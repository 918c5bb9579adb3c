#include "passes/schedule/deliveries.h"

#include <algorithm>

#include "passes/analysis/addressing.h"
#include "passes/analysis/async_copy.h"
#include "passes/analysis/block_values.h"
#include "passes/analysis/scheduling.h"
#include "passes/analysis/thread_layouts.h"
#include "passes/analysis/tile_fills.h"
#include "passes/analysis/tma.h"
#include "passes/analysis/variants.h"
#include "passes/tiles/free_layout.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

constexpr int kCacheLineBytes = 128;

// Of the ways to cut a copy between the blocks of a cluster, the one with the fewest boxes.
std::optional<Copy> multicast_part(const Copy& copy, int blocks, Site& site) {
  const std::vector<int> from = spanned_dims(copy.source), to = spanned_dims(copy.destination);
  std::optional<Copy> best;
  size_t fewest = 0;
  for (size_t i = 0; i < to.size(); ++i) {
    const int64_t extent = as_int(copy.destination.extents[to[i]]).value();
    if (extent % blocks != 0 || extent == blocks) continue;
    Copy part = copy;
    part.multicast = int32((1 << blocks) - 1);
    for (const auto& [region, dim] :
         {std::pair(&part.source, from[i]), std::pair(&part.destination, to[i])}) {
      region->origin[dim] =
          region->origin[dim] + call(Op::ClusterRank) % blocks * (extent / blocks);
      region->extents[dim] = int32(extent / blocks);
    }
    const TmaPlan plan = plan_tma(part, site);
    if (plan.obstacle.empty() && (!best || plan.offsets.size() < fewest))
      best = part, fewest = plan.offsets.size();
  }
  return best;
}

// Null if it would take too many plain loads.
Stmt for_warpgroup(const Fetch& fetch, Site& site) {
  bool is_plain = false;
  // A layout counts from the first thread of its set, so any warpgroup stands for the producer's.
  const Stmt set = site.rewrite_inside(
      fetch.fill.with(ThreadSet{0, kWarpgroupSize, fetch.fill}),
      [&](const Stmt& each, Site&) -> Stmt {
        if (!each.as<Copy>() && !each.as<Parallel>()) return {};
        const Stmt plain =
            each.as<Copy>() ? copy_as_loop(*each.as<Copy>(), each.location(), site) : each;
        if (const Stmt asynchronous = as_async_copy(plain, site)) {
          // The threads along a row cover one cache line. With no more, each finds the row's
          // address once for many copies.
          const int lanes = kCacheLineBytes / static_cast<int>(narrowest_async_copy(asynchronous));
          Parallel runs = *asynchronous.as<Parallel>();
          runs.layout = coalesced_layout(*as_ints(runs.extents), kWarpgroupSize,
                                         static_cast<int>(runs.vars.size()) - 1, 1, lanes);
          return plain.with(runs);
        }
        is_plain = true;
        Parallel loop = *plain.as<Parallel>();
        loop.layout = free_layout(loop, true, site);
        return plain.with(loop);
      });
  return is_plain && element_count(*as_ints(fetch.storage->shape)) > kMostPlainLoads
             ? Stmt()
             : set.as<ThreadSet>()->body;
}

}  // namespace

int64_t narrowest_async_copy(const Stmt& stmt) {
  int64_t bytes = kWidestAccessBytes;
  visit(stmt, [&](const Stmt& each) {
    if (const Call* copy = as_call(each, Op::CpAsync))
      bytes = std::min(bytes, as_int(copy->args[2]).value_or(bytes));
  });
  return bytes;
}

IdSet find_consumer_prefetches(const Fetches& taken, const Stmt& kernel, Site& site,
                               Diagnostics& diagnostics) {
  IdSet tiles;
  site.rewrite_inside(kernel, [&](const Stmt& stmt, Site&) -> Stmt {
    const Storage tile = loaded_shared_tile(stmt);
    if (!tile) return {};
    const std::span<const Stmt> owners = site.device_owners();
    const auto owner = std::find_if(owners.rbegin(), owners.rend(), is_sequential_loop);
    const auto* loop = owner == owners.rend() ? nullptr : owner->as<For>();
    if (!loop || loop->stages < 2 || taken.find(stmt) || reads_shared_matrix(stmt)) return stmt;
    const Fetches in_loop(loop->body, kernel, site.function());
    std::string reason = in_loop.find(stmt) ? "" : in_loop.obstacle(stmt);
    if (reason.empty() && stmt.as<Parallel>() && !as_async_copy(stmt, site)) reason = kNoAsyncForm;
    if (reason.empty())
      tiles.insert(tile->id);
    else
      remark_on(kernel, stmt.location(), "the load is not prefetched: " + reason, diagnostics);
    return stmt;
  });
  return tiles;
}

bool is_common(const Fetch& fetch, const Stmt& kernel) {
  const Kernel& fields = *kernel.as<Kernel>();
  const Expr cluster_number = fields.block_vars[0] / fields.options.cluster;
  const Var cluster("cluster", kInt32);
  const auto by_cluster = [&](const Stmt& stmt) {
    return rewrite_exprs(
        stmt, [&](const Expr& each) { return equal(each, cluster_number) ? Expr(cluster) : each; });
  };
  const BlockValues values(by_cluster(fields.body), {fields.block_vars[0].id()});
  const auto differs = [&](const Stmt& stmt) { return values.may_differ(by_cluster(stmt)); };
  return !differs(fetch.fill) && std::ranges::none_of(fetch.owners, differs);
}

std::string tma_obstacle(const Stmt& fill, Site& site) {
  if (gathers_windows(fill)) return plan_im2col(fill, site).obstacle;
  if (contains_a<Parallel>(fill)) return "it gathers elements";
  if (const auto* copy = fill.as<Copy>()) return plan_tma(*copy, site).obstacle;
  std::string obstacle;
  site.visit_inside(fill, [&](const Stmt& each) {
    if (obstacle.empty() && each.as<Copy>()) obstacle = plan_tma(*each.as<Copy>(), site).obstacle;
  });
  return obstacle;
}

std::vector<Delivery> choose_deliveries(Fetches& fetches, const Stmt& kernel, Site& site,
                                        Diagnostics& diagnostics) {
  // Blocks that split a loop fetch different tiles.
  const KernelOptions& options = kernel.as<Kernel>()->options;
  const int cluster = options.cluster / options.splits;
  std::map<const void*, Delivery> chosen;
  site.rewrite_inside(kernel, [&](const Stmt& stmt, Site&) -> Stmt {
    const Fetch* fetch = fetches.find(stmt);
    if (!fetch) return {};
    Delivery delivery;
    if (const std::string obstacle = tma_obstacle(stmt, site); !obstacle.empty()) {
      if (!contains_a<Parallel>(stmt) || gathers_windows(stmt))
        remark_on(kernel, stmt.location(), "the copy does not use TMA: " + obstacle, diagnostics);
      if (fetch->stages() > 0) delivery.by_threads = for_warpgroup(*fetch, site);
      if (!delivery.by_threads) return stmt;
    } else if (gathers_windows(stmt)) {
      delivery.windows = plan_im2col(stmt, site);
    } else if (cluster > 1 && stmt.as<Copy>() && is_common(*fetch, kernel)) {
      delivery.half = multicast_part(*stmt.as<Copy>(), cluster, site);
    }
    chosen[stmt.identity()] = delivery;
    return stmt;
  });
  fetches.keep_if([&](const Fetch& fetch) { return chosen.contains(fetch.fill.identity()); });
  std::vector<Delivery> deliveries;
  for (const Fetch& fetch : fetches.all()) {
    deliveries.push_back(chosen[fetch.fill.identity()]);
    // The other block's producer does not stop at this block's gates.
    if (fetches.has_gates()) deliveries.back().half.reset();
  }
  return deliveries;
}

}  // namespace tirc::passes
