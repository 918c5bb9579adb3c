// Authors often write a barrier between the tile statements of a loop. It would end every GEMM in
// flight, and keep the loop's iterations apart. insert-barriers adds those that shared memory and
// parallel loops need, so the author's says something more only about other accesses to a tensor.
//
//   copy(A[k], a); sync_threads(); gemm(a, b, c)      ->      copy(A[k], a); gemm(a, b, c)
#include <algorithm>

#include "passes/analysis/effects.h"
#include "passes/analysis/scheduling.h"
#include "passes/analysis/uniformity.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// Whether a thread may act on memory by itself, in a way that only the author's barriers order.
bool acts_alone(const Stmt& stmt, const Uniformity& uniformity, const Function& function) {
  if (is_collective(stmt)) return false;
  const Effects effects = own_effects_of(stmt, function);
  bool acts =
      stmt.as<ThreadSet>() || uniformity.diverges(stmt) ||
      std::ranges::any_of(effects.writes, [](const auto& written) {
        return written.second->space == Space::Global || written.second->space == Space::Shared;
      });
  for_each_body(stmt,
                [&](const Stmt& body) { acts = acts || acts_alone(body, uniformity, function); });
  return acts;
}

bool needs_barriers(const Stmt& kernel, const Function& function) {
  const Effects effects = effects_of(kernel, function);
  const IdSet written = written_storages(kernel, function);
  const auto is_written_tensor = [&](const auto& read) {
    return read.second->space == Space::Global && written.contains(read.first);
  };
  return effects.opaque || effects.observable ||
         std::max(effects.acquires, effects.releases) > SyncScope::ThreadSet ||
         std::ranges::any_of(effects.reads, is_written_tensor) ||
         calls(kernel,
               [](const OpInfo& row) {
                 return row.traits.asynchronous && row.op != Op::TileWgmma;
               }) ||
         acts_alone(kernel.as<Kernel>()->body, Uniformity(kernel), function);
}

}  // namespace

void drop_loop_barriers(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    if (!calls(kernel, Op::SyncThreads) || !calls(kernel, Op::TileWgmma) ||
        is_scheduled_by_hand(kernel) || needs_barriers(kernel, site.function()))
      return kernel;
    return site.rewrite_inside(kernel, [&](const Stmt& stmt, Site&) {
      return as_call(stmt, Op::SyncThreads) && site.in_device_loop() ? seq({}) : Stmt();
    });
  });
}

}  // namespace tirc::passes
