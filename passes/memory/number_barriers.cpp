#include "passes/memory/number_barriers.h"

#include <map>
#include <set>
#include <utility>

namespace tirc::passes {
namespace {

constexpr int kBarrierIds = 16;

Stmt within_warp(const Stmt& stmt, const Call* vote, ThreadRange threads) {
  const int count = threads.end - threads.first;
  const Expr lanes = constant(kUInt32, ((int64_t{1} << count) - 1) << threads.first % kWarpSize);
  Stmt meet = perform(stmt.location(), Op::SyncWarp, count == kWarpSize ? Exprs() : Exprs{lanes});
  if (!vote) return meet;
  const Expr voters = call(kUInt32, Op::Ballot, {lanes, vote->args[2]});
  return seq({meet, stmt.with(Let{stmt.as<Let>()->var, ne(voters, 0)})});
}

}  // namespace

Stmt number_barriers(const Stmt& kernel, Site& site) {
  std::set<int64_t> taken = {0};
  visit(kernel, [&](const Stmt& stmt) {
    for (const Op op : {Op::NamedBarrier, Op::NamedBarrierArrive})
      if (const Call* named = as_call(stmt, op)) taken.insert(as_int(named->args[0]).value_or(0));
  });
  std::map<std::pair<int, int>, int> ids = {{{0, kernel.as<Kernel>()->threads[0]}, 0}};
  return site.rewrite_inside(kernel, [&](const Stmt& stmt, Site&) -> Stmt {
    const auto* let = stmt.as<Let>();
    const Call* vote = let ? as_call(let->value, Op::NamedBarrierAny) : nullptr;
    if (!vote && !as_call(stmt, Op::SyncThreads)) return {};
    const std::pair threads(site.first_thread(), site.thread_count());
    // Even a lone thread keeps its barrier, or LLVM could drop a store to bytes that changed owner.
    if (threads.second == kWarpSize || (threads.second < kWarpSize && !ids.contains(threads)))
      return within_warp(stmt, vote, site.thread_set());
    if (!ids.contains(threads)) {
      int id = kBarrierIds - 1;
      while (id > 0 && taken.contains(id)) --id;
      if (!taken.insert(id).second)
        throw CompileError(stmt.location(),
                           "the kernel needs more than the 16 barriers that a block has");
      ids[threads] = id;
    }
    const Expr id = int32(ids[threads]), count = int32(threads.second);
    if (!vote) return perform(stmt.location(), Op::NamedBarrier, {id, count});
    return stmt.with(Let{let->var, call(Op::NamedBarrierAny, {id, count, vote->args[2]})});
  });
}

}  // namespace tirc::passes
