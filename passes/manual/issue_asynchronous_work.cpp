#include <algorithm>
#include <bit>

#include "passes/analysis/addressing.h"
#include "passes/analysis/uniformity.h"
#include "passes/declarations.h"

namespace tirc::passes {
namespace {

// The lowest block of the mask loads for all in it; a block outside it loads for itself.
Stmt share_load(const Stmt& stmt) {
  Copy alone = *stmt.as<Copy>();
  if (!alone.multicast) return stmt;
  const Expr mask = std::exchange(alone.multicast, {}), rank = call(Op::ClusterRank);
  const Expr outside = eq(call(Op::Shr, {mask, rank}) % 2, 0);
  return stmt.with(If{eq(rank, std::countr_zero<uint64_t>(*as_int(mask))), stmt,
                      when(outside, stmt.with(alone))});
}

Stmt issue_tma(const Stmt& stmt) {
  const Copy& copy = *stmt.as<Copy>();
  const Location& at = stmt.location();
  if (!copy.barrier) return seq({stmt, perform(at, Op::TmaStoreCommit)});
  const Region& tile = copy.destination;
  const int64_t elements =
      element_count(constant_shape(tile.extents, at, fmt::format("'{}'", tile.view.name())));
  return seq({perform(at, Op::MbarrierExpect,
                      {copy.barrier, index_constant(elements * tile.view.type.bytes())}),
              share_load(stmt)});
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

Stmt commit_products(const Stmt& stmt, const Site& site) {
  const Uniformity uniformity(site.kernel());
  const std::span<const Stmt> owners = site.device_owners();
  if (site.thread_count() > 1 && std::any_of(owners.begin(), owners.end(), [&](const Stmt& owner) {
        return owner.as<Parallel>() || uniformity.diverges(owner);
      }))
    throw CompileError(stmt.location(),
                       "the thread that issued the products may not reach this; a guard around it "
                       "must be the same in all threads, or pick one range of whole warps");
  const Location& at = stmt.location();
  return in_one_thread(perform(at, Op::Tcgen05Commit, as_call(stmt, Op::Tcgen05Arrive)->args), at,
                       site);
}

}  // namespace

void issue_asynchronous_work(Module& module, const PassContext& /*context*/) {
  Site::rewrite_device_code(module, [](const Stmt& stmt, Site& site) -> Stmt {
    if (as_call(stmt, Op::Tcgen05Arrive)) return commit_products(stmt, site);
    if (as_call(stmt, Op::CpAsync)) return guard_piece(stmt, site);
    const Op form = stmt.as<Copy>() ? stmt.as<Copy>()->op : Op::TileCopy;
    if (form == Op::TileAsyncCopy) return seq({stmt, perform(stmt.location(), Op::CpAsyncCommit)});
    return form == Op::TileTmaCopy ? in_one_thread(issue_tma(stmt), stmt.location(), site) : Stmt();
  });
}

}  // namespace tirc::passes
