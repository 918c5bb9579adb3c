// LLVM believes that a wgmma's results are ready at once, and could move their uses above the
// author's wait. So each wait names the accumulators that may be in flight there.
//
//   wgmma_gemm(a, b, c)                wgmma_gemm(a, b, c)
//   warpgroup_wait(0)        ->        wgmma_wait(0, address(c))
#include <map>

#include "passes/analysis/accesses.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

struct Accumulator {
  Expr address;
  ThreadRange threads;
};

// The accumulators that a GEMM may still be writing, by storage.
using InFlight = std::map<uint64_t, Accumulator>;

const Call* as_wait(const Stmt& stmt) {
  for (const Op op : {Op::ManualWgmmaWait, Op::WgmmaWait})
    if (const Call* wait = as_call(stmt, op)) return wait;
  return nullptr;
}

class AccumulatorTier {
 public:
  Stmt walk_body(const Stmt& body, ThreadRange threads, InFlight& flying) {
    Stmts result;
    for (const Stmt& stmt : statements(body)) result.push_back(walk(stmt, threads, flying));
    for (const Stmt& stmt : statements(body))
      if (const auto* allocate = stmt.as<Allocate>()) {
        flying.erase(allocate->storage->id);
        escaped_.erase(allocate->storage->id);
      }
    return seq(result);
  }

 private:
  Stmt walk(const Stmt& stmt, ThreadRange threads, InFlight& flying) {
    if (as_call(stmt, Op::ManualWgmmaFence)) return perform(stmt.location(), Op::WgmmaFence);
    if (as_call(stmt, Op::ManualWgmmaCommit)) return perform(stmt.location(), Op::WgmmaCommit);
    if (const Call* wait = as_wait(stmt))
      return perform(stmt.location(), Op::WgmmaWait, tie(wait->args[0], threads, flying));
    if (const auto* gemm = stmt.as<Gemm>(); gemm && gemm->op == Op::TileWgmma)
      flying[gemm->c.view.storage->id] = {address(gemm->c.view, gemm->c.origin), threads};
    if (as_call(stmt, Op::Break) || as_call(stmt, Op::Continue))
      escaped_.insert(flying.begin(), flying.end());
    if (const auto* set = stmt.as<ThreadSet>())
      return map_bodies(stmt, [&](const Stmt& body) {
        return walk_body(body, {set->first, set->first + set->count}, flying);
      });
    return walk_control_flow(stmt, threads, flying);
  }

  // Any body may be skipped, and a loop's may follow itself.
  Stmt walk_control_flow(const Stmt& stmt, ThreadRange threads, InFlight& flying) {
    const bool repeats = is_sequential_loop(stmt);
    while (true) {
      const InFlight before = flying;
      Stmt result = map_bodies(stmt, [&](const Stmt& body) {
        InFlight inside = before;
        Stmt walked = walk_body(body, threads, inside);
        flying.merge(inside);
        return walked;
      });
      if (repeats) flying.insert(escaped_.begin(), escaped_.end());
      if (!repeats || flying.size() == before.size()) return result;
    }
  }

  static Exprs tie(const Expr& pending, ThreadRange threads, InFlight& flying) {
    Exprs operands = {pending};
    for (const auto& [id, accumulator] : flying)
      if (threads.overlaps(accumulator.threads)) operands.push_back(accumulator.address);
    if (is_int(pending, 0))
      std::erase_if(flying,
                    [&](const auto& entry) { return threads.covers(entry.second.threads); });
    return operands;
  }

  InFlight escaped_;  // At some break or continue.
};

}  // namespace

void tie_accumulators(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site&) {
    if (!calls(kernel, [](const OpInfo& row) {
          return row.op >= Op::ManualWgmmaFence && row.op <= Op::ManualWgmmaWait;
        }))
      return kernel;
    const ThreadRange all = {0, static_cast<int>(kernel.as<Kernel>()->threads[0])};
    InFlight flying;
    return map_bodies(
        kernel, [&](const Stmt& body) { return AccumulatorTier().walk_body(body, all, flying); });
  });
}

}  // namespace tirc::passes
