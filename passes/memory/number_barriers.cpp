#include "passes/memory/number_barriers.h"

#include <map>
#include <set>
#include <utility>

namespace tirc::passes {
namespace {

constexpr int kBarrierIds = 16;

}  // namespace

Stmt number_barriers(const Stmt& kernel, Site& site) {
  std::set<int64_t> taken = {0};
  visit(kernel, [&](const Stmt& stmt) {
    for (const Op op : {Op::NamedBarrier, Op::NamedBarrierArrive})
      if (const Call* named = as_call(stmt, op)) taken.insert(as_int(named->args[0]).value_or(0));
  });
  std::map<std::pair<int, int>, int> ids = {{{0, kernel.as<Kernel>()->threads[0]}, 0}};
  return site.rewrite_inside(kernel, [&](const Stmt& stmt, Site&) -> Stmt {
    if (!as_call(stmt, Op::SyncThreads)) return {};
    const std::pair threads(site.first_thread(), site.thread_count());
    // Even a lone thread keeps its barrier, or LLVM could drop a store to bytes that changed owner.
    if (threads.second == kWarpSize) return perform(stmt.location(), Op::SyncWarp);
    if (threads.second < kWarpSize && !ids.contains(threads)) {
      const int64_t lanes = ((int64_t{1} << threads.second) - 1) << threads.first % kWarpSize;
      return perform(stmt.location(), Op::SyncWarp, {constant(kUInt32, lanes)});
    }
    if (!ids.contains(threads)) {
      int id = kBarrierIds - 1;
      while (id > 0 && taken.contains(id)) --id;
      if (!taken.insert(id).second)
        throw CompileError(stmt.location(),
                           "the kernel needs more than the 16 barriers that a block has");
      ids[threads] = id;
    }
    return perform(stmt.location(), Op::NamedBarrier, {int32(ids[threads]), int32(threads.second)});
  });
}

}  // namespace tirc::passes
