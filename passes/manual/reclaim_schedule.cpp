// A few hand-written waits would cost a kernel its producer warp and its plan. Where they are all
// that the author schedules, they become the plain statements that promise at least as much:
//
//   for k in pipelined(n):                      for k in pipelined(n):
//       copy(K[k], tile)                            copy(K[k], tile)
//       wgmma_gemm(q, tile, scores)      ->         gemm(q, tile, scores)
//       warpgroup_wait(0)
//   named_barrier(3, 256)                       sync_threads()      # The block has 256 threads.
//
// overlap-gemms then finds for itself which GEMMs can stay in flight. Roles that take turns within
// one pipelined loop become plain statements too (merge_roles.h).
#include <algorithm>

#include "passes/analysis/fetches.h"
#include "passes/analysis/scheduling.h"
#include "passes/analysis/tile_fills.h"
#include "passes/analysis/uniformity.h"
#include "passes/manual/merge_roles.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// If every named barrier is one at which all threads meet together, their numbers mean nothing.
Stmt with_plain_barriers(const Stmt& kernel, Site& site) {
  const auto is_named = [](const OpInfo& row) {
    return row.op == Op::NamedBarrierArrive || row.op == Op::NamedBarrierAny;
  };
  if (!calls(kernel, Op::NamedBarrier) || calls(kernel, is_named) ||
      calls(kernel, Op::ThreadReturn) || kernel.as<Kernel>()->options.fixed_launch)
    return kernel;
  const Uniformity uniformity(kernel);
  const auto divides_threads = [&](const Stmt& owner) {
    return owner.as<ThreadSet>() || owner.as<Parallel>() || uniformity.diverges(owner);
  };
  bool are_plain = true;
  const Stmt plain = site.rewrite_inside(kernel, [&](const Stmt& stmt, Site&) -> Stmt {
    const Call* barrier = as_call(stmt, Op::NamedBarrier);
    if (!barrier) return {};
    are_plain &= as_int(barrier->args[0]) && is_int(barrier->args[1], site.thread_count()) &&
                 std::ranges::none_of(site.device_owners(), divides_threads);
    return perform(stmt.location(), Op::SyncThreads);
  });
  return are_plain ? plain : kernel;
}

Stmt with_plain_gemms(const Stmt& kernel) {
  return rewrite(kernel, [](const Stmt& stmt) {
    for (const Op op : {Op::ManualWgmmaFence, Op::ManualWgmmaCommit, Op::ManualWgmmaWait})
      if (as_call(stmt, op)) return seq({});
    if (!stmt.as<Gemm>() || stmt.as<Gemm>()->op != Op::TileWgmma) return stmt;
    Gemm gemm = *stmt.as<Gemm>();
    gemm.op = Op::TileGemm;
    return stmt.with(gemm);
  });
}

bool has_tiles_to_prefetch(const Stmt& kernel) {
  return contains(kernel, [](const Stmt& loop) {
    return requested_stages(loop) > 0 && contains_a<Gemm>(loop) &&
           contains(loop, [](const Stmt& stmt) { return loaded_shared_tile(stmt) != nullptr; });
  });
}

}  // namespace

void reclaim_schedule(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    if (!has_own_roles(kernel)) return kernel;
    Stmt plain = with_plain_barriers(kernel, site);
    if (const Stmt merged = merge_roles(with_plain_gemms(plain), site.function());
        merged && has_tiles_to_prefetch(merged))
      return merged;
    if (has_tiles_to_prefetch(plain)) plain = with_plain_gemms(plain);
    return has_own_roles(plain) ? kernel : plain;
  });
}

}  // namespace tirc::passes
