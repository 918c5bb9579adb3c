// ptxas wraps each TMA and tcgen05 instruction in a loop over the active lanes, unless elect.sync
// shows it that there is only one. A short GEMM takes less time than that loop.
//
//   with thread_set(288, 1):      ->      with thread_set(288, 32):
//       for k in ...: gemm(...)               if elect_one():
//                                                 for k in ...: gemm(...)
#include <algorithm>

#include "passes/analysis/accesses.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// Any lane can stand in for a role's one thread that owns no tile and meets no other thread.
bool is_issuing_role(const Stmt& body) {
  return contains(body, &is_sequential_loop) &&
         calls(body, [](const OpInfo& row) { return row.traits.async_proxy; }) &&
         !touches(body, Space::Fragment) && !contains_a<Parallel>(body) &&
         !contains_a<ThreadSet>(body) && !calls(body, [](const OpInfo& row) {
           return row.traits.varying || row.traits.opaque || row.op == Op::SyncWarp ||
                  row.op == Op::NamedBarrier;
         });
}

// All the threads below `end` that belong to the set around `stmt` reach it.
Stmt elect(const Stmt& stmt, const Var& thread, int end) {
  const auto* set = stmt.as<ThreadSet>();
  if (set && set->count == 1 && set->first % kWarpSize == 0 && set->first + kWarpSize <= end &&
      is_issuing_role(set->body))
    return stmt.with(ThreadSet{
        set->first, kWarpSize,
        when(call(Op::ElectOne), substitute(set->body, {{thread.id(), int32(set->first)}}))});
  if (!set && !stmt.as<Seq>()) return stmt;
  return map_bodies(stmt, [&](const Stmt& body) {
    return elect(body, thread, set ? set->first + set->count : end);
  });
}

}  // namespace

void elect_issuers(Module& module, const PassContext& context) {
  if (!context.target.has(Feature::Hopper)) return;
  Site::rewrite_kernels(module, [](const Stmt& stmt, Site&) {
    const Kernel& kernel = *stmt.as<Kernel>();
    // An author's role may carry a thread's locals in or out. The compiler's producer comes last.
    const bool is_all_ours = calls(stmt, Op::TileTensorGemm);
    const bool has_rings = std::ranges::any_of(statements(kernel.body), [&](const Stmt& each) {
      const auto* allocate = each.as<Allocate>();
      return allocate && allocate->self_ordered && any_access(stmt, [&](const Access& access) {
               return access.traits.mbarrier && access.view.storage == allocate->storage;
             });
    });
    if (!is_all_ours && !has_rings) return stmt;
    Stmts stmts = statements(kernel.body);
    for (Stmt& each : std::span(stmts).last(is_all_ours ? stmts.size() : 1))
      each = elect(each, kernel.thread_vars[0], static_cast<int>(kernel.threads[0]));
    return map_bodies(stmt, [&](const Stmt&) { return seq(stmts); });
  });
}

}  // namespace tirc::passes
