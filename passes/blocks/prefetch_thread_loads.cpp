// Prefetches in a loop that TVM annotated with stages, where threads fill shared memory element by
// element. With two stages:
//
//   for k in range(n, stages=2):        cp_async(S[0][tx], A[0, tx])
//       S[tx] = A[k, tx]            ->  for k in range(n):
//       use(S)                              wait for fill k; barrier
//                                           cp_async(S[(k + 1) % 2][tx], A[k + 1, tx]) if k + 1 < n
//                                           use(S[k % 2])
#include <algorithm>

#include "ir/asynchronous.h"
#include "passes/analysis/allocations.h"
#include "passes/analysis/effects.h"
#include "passes/analysis/shared_budget.h"
#include "passes/analysis/uniformity.h"
#include "passes/blocks/common.h"
#include "passes/passes.h"
#include "passes/schedule/staged_loop.h"

namespace tirc::passes {
namespace {

// Pipelines the loops of one kernel whose threads fill shared memory element by element.
class StorePipeliner {
 public:
  StorePipeliner(const Stmt& kernel, const Function& function, int most_stages,
                 const Target& target)
      : function_(function),
        written_(changed_storages(effects_of(kernel, function), kernel, function)),
        uniformity_(kernel),
        most_stages_(most_stages),
        target_(target) {}

  Stmt pipeline(const Stmt& original, bool repeated) const {
    if (uniformity_.diverges(original) || is_collective(original) || original.as<ThreadSet>())
      return original;
    const bool repeats = repeated || is_sequential_loop(original);
    const auto* loop = original.as<For>();
    if (loop && std::min(loop->stages, most_stages_) >= 2 && !can_leave(loop->body) &&
        is_independent(loop->extent, {}, written_storages(loop->body, function_)))
      if (const IdSet filled = filled_storages(*loop); !filled.empty())
        return run_ahead(original, filled, repeated);
    return map_bodies(original, [&](const Stmt& body) { return pipeline(body, repeats); });
  }

 private:
  // Whether `stmt` stores to one storage alone, from memory that does not change while the kernel
  // runs.
  bool is_fill(const Stmt& stmt, const Storage& storage, const IdSet& named) const {
    return !any_access(stmt, [&](const Access& access) {
      return access.writes ? access.view.storage != storage
                           : written_.contains(access.view.storage->id);
    }) && !contains_expr(stmt, [&](const Expr& expr) {
      const auto* variable = expr.as<Variable>();
      return variable ? named.contains(variable->id)
                      : expr.as<Call>() && info(expr.as<Call>()->op).traits.has_effect;
    });
  }

  IdSet filled_storages(const For& loop) const {
    const Stmts stmts = statements(loop.body);
    IdSet named, filled;
    for (const Stmt& stmt : stmts)
      if (const auto* let = stmt.as<Let>()) named.insert(let->var.id());
    for (const Stmt& stmt : stmts) {
      const auto* allocate = stmt.as<Allocate>();
      if (!allocate || allocate->storage->space != Space::Shared) continue;
      Stmts writers = stmts;
      std::erase_if(writers, [&](const Stmt& each) {
        return !written_storages(each, function_).contains(allocate->storage->id);
      });
      if (writers.size() == 1 && is_fill(writers[0], allocate->storage, named))
        filled.insert(allocate->storage->id);
    }
    return filled;
  }

  Stmt run_ahead(const Stmt& stmt, const IdSet& filled, bool repeated) const {
    const For& loop = *stmt.as<For>();
    const int stages = std::min(loop.stages, most_stages_);
    Stmts allocations, fills, rest;
    for (const Stmt& each :
         statements(select_version(loop.body, filled, stages, loop.var % stages))) {
      const auto* allocate = each.as<Allocate>();
      const bool is_fill = any_access(each, [&](const Access& access) {
        return access.writes && filled.contains(access.view.storage->id);
      });
      (allocate && filled.contains(allocate->storage->id) ? allocations
       : is_fill                                          ? fills
                                                          : rest)
          .push_back(each);
    }
    const Stmt fill =
        target_.has(Feature::AsyncCopy) ? with_asynchronous_copies(seq(fills)) : seq(fills);
    const Stmt staged = edit_allocations(seq(allocations), [&](Allocate& allocate) {
      allocate.versions *= stages;
      allocate.self_ordered = true;
    });
    return seq({staged, StagedLoop{loop.var, loop.extent, stages, fill, seq(rest), repeated}.build(
                            stmt.location(), target_)});
  }

  const Function& function_;
  const IdSet written_;
  const Uniformity uniformity_;
  const int most_stages_;
  const Target& target_;
};

}  // namespace

void prefetch_thread_loads(Module& module, const PassContext& context) {
  int requested = 0;
  visit(module.host.body, [&](const Stmt& stmt) {
    if (const auto* loop = stmt.as<For>()) requested = std::max(requested, loop->stages);
  });
  if (requested < 2 ||
      contains(module.host.body, [](const Stmt& stmt) { return is_collective(stmt); }))
    return;
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    // The author's own groups would upset the count.
    if (calls(kernel, Op::CpAsyncCommit)) return kernel;
    // Stages could keep out a block that the others wait for.
    if (may_wait_for_blocks(kernel, site.function())) return kernel;
    for (int stages = requested; stages >= 2; --stages) {
      Stmt result =
          StorePipeliner(kernel, site.function(), stages, context.target).pipeline(kernel, false);
      if (fits_shared_memory(result, context)) return result;
    }
    return kernel;
  });
}

}  // namespace tirc::passes
