// The author writes an asynchronous operation as the whole thread set's. This says which thread
// issues it, and adds the bookkeeping that the instruction leaves to software.
//
//   tma_copy(A[k], tile, barrier=full)      ->      with thread_set(first, 1):
//                                                       mbarrier_expect_tx(full, bytes of tile)
//                                                       tma_copy(A[k], tile, barrier=full)
#include <algorithm>
#include <bit>

#include "passes/analysis/addressing.h"
#include "passes/analysis/uniformity.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// The lowest block of the mask loads for all in it; a block outside it loads for itself.
Stmt share_load(const Stmt& stmt) {
  Copy alone = *stmt.as<Copy>();
  if (!alone.multicast) return stmt;
  const Expr mask = std::exchange(alone.multicast, {}), rank = call(Op::ClusterRank);
  const Expr outside = eq(call(Op::Shr, {mask, rank}) % 2, 0);
  return stmt.with(If{eq(rank, std::countr_zero<uint64_t>(as_int(mask).value())), stmt,
                      when(outside, stmt.with(alone))});
}

Stmt issue_tma(const Stmt& stmt, const KernelOptions& options) {
  Copy copy = *stmt.as<Copy>();
  const Location& at = stmt.location();
  if (!copy.barrier) return seq({stmt, perform(at, Op::TmaStoreCommit)});
  const Region& tile = copy.destination;
  const int64_t elements =
      element_count(constant_shape(tile.extents, at, fmt::format("'{}'", tile.view.name())));
  // The first block of a pair expects the tiles of both.
  copy.paired = copy.paired && options.cta_pairs;
  const int64_t bytes = elements * tile.view.type.bytes() * (copy.paired ? 2 : 1);
  return seq({when(copy.paired ? eq(call(Op::ClusterRank), 0) : boolean(true),
                   perform(at, Op::MbarrierExpect, {copy.barrier, index_constant(bytes)})),
              share_load(stmt.with(copy))});
}

Stmt guard_piece(const Stmt& stmt, Site& site) {
  Exprs args = as_call(stmt, Op::CpAsync)->args;
  const Address& source = *args[1].as<Address>();
  if (site.function().options.guard_bounds)
    args[3] = logical_and(args[3], in_bounds(source.view, source.indices, site.analyzer()));
  return perform(stmt.location(), Op::CpAsync, args);
}

Stmt in_one_thread(const Stmt& body, const Location& location, const Site& site) {
  return site.thread_count() == 1 ? body : Stmt(ThreadSet{site.first_thread(), 1, body}, location);
}

void require_whole_set(const Stmt& stmt, const Site& site, std::string_view who) {
  const Uniformity uniformity(site.kernel());
  const std::span<const Stmt> owners = site.device_owners();
  if (site.thread_count() > 1 && std::any_of(owners.begin(), owners.end(), [&](const Stmt& owner) {
        return owner.as<Parallel>() || uniformity.diverges(owner);
      }))
    throw CompileError(stmt.location(),
                       fmt::format("{} may not reach this; a guard around it must be the same in "
                                   "all threads, or pick one range of whole warps",
                                   who));
}

Stmt by_gemm_issuer(const Stmt& stmt, const Stmt& work, const Site& site) {
  require_whole_set(stmt, site, "the thread that issued the GEMMs");
  return in_one_thread(work, stmt.location(), site);
}

Stmt meet_grid(const Stmt& stmt, const Site& site) {
  const Location& at = stmt.location();
  if (site.thread_count() != site.enclosing<Kernel>()->threads[0])
    throw CompileError(at, "every thread of the grid must reach a grid barrier");
  require_whole_set(stmt, site, "some threads");
  return seq(
      {perform(at, Op::SyncThreads), in_one_thread(stmt, at, site), perform(at, Op::SyncThreads)});
}

}  // namespace

void issue_asynchronous_work(Module& module, const PassContext& /*context*/) {
  Site::rewrite_device_code(module, [](const Stmt& stmt, Site& site) -> Stmt {
    if (const Call* arrive = as_call(stmt, Op::Tcgen05Arrive))
      return by_gemm_issuer(stmt, perform(stmt.location(), Op::Tcgen05Commit, arrive->args), site);
    if (as_call(stmt, Op::Tcgen05CopyScales)) return by_gemm_issuer(stmt, stmt, site);
    if (as_call(stmt, Op::SyncGrid)) return meet_grid(stmt, site);
    if (as_call(stmt, Op::CpAsync)) return guard_piece(stmt, site);
    const Op form = stmt.as<Copy>() ? stmt.as<Copy>()->op : Op::TileCopy;
    if (form == Op::TileAsyncCopy) return seq({stmt, perform(stmt.location(), Op::CpAsyncCommit)});
    if (form != Op::TileTmaCopy) return {};
    // Of a tile from itself: the threads have filled it, and any one of them may now arrive.
    if (stmt.as<Copy>()->source.view.storage == stmt.as<Copy>()->destination.view.storage)
      return seq({perform(stmt.location(), Op::FenceProxyAsync),
                  perform(stmt.location(), Op::SyncThreads)});
    return in_one_thread(issue_tma(stmt, site.enclosing<Kernel>()->options), stmt.location(), site);
  });
}

}  // namespace tirc::passes
