// Every thread runs a scalar statement, but an update that is the same in all of them is meant to
// happen once. The first thread to reach it does it for the others.
//
//   tile[63] += total[0]        ->      if thread == 0: tile[63] += total[0]
//
// A value that only looks as if it could differ, such as the result of a reduction by shuffles, is
// computed by all threads before any stores it.
#include <algorithm>
#include <numeric>

#include "ir/arith/evaluator.h"
#include "passes/analysis/block_updates.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

class UpdateGuard {
 public:
  UpdateGuard(const Stmt& kernel, const Function& function)
      : uniformity_(kernel), function_(function), thread_(kernel.as<Kernel>()->thread_vars[0]) {}

  // `threads` are those that reach the statement.
  Stmt guard(const Stmt& stmt, Shape threads) const {
    if (const auto* set = stmt.as<ThreadSet>())
      std::erase_if(threads, [&](int64_t each) {
        return each < set->first || each >= set->first + set->count;
      });
    if (threads.size() < 2 || stmt.as<Parallel>()) return stmt;
    if (updates_common_element(stmt, uniformity_, function_)) return once(stmt, threads[0]);
    if (uniformity_.diverges(stmt)) return stmt.as<If>() ? guard_arms(stmt, threads) : stmt;
    return map_bodies(stmt, [&](const Stmt& body) { return guard(body, threads); });
  }

 private:
  Stmt guard_arms(const Stmt& stmt, const Shape& threads) const {
    If branch = *stmt.as<If>();
    Shape taking = threads, others;
    bool is_exact = true;
    for (const Expr& part : conjuncts(branch.condition)) {
      const std::optional<Evaluator> test = Evaluator::prepare(part, {thread_});
      if (!test && !uniformity_.is_uniform(part)) return stmt;
      is_exact &= test.has_value();
      if (test) std::erase_if(taking, [&](int64_t each) { return (*test)({&each, 1}) == 0; });
    }
    std::ranges::set_difference(threads, taking, std::back_inserter(others));
    branch.then_body = guard(branch.then_body, taking);
    if (branch.else_body && is_exact) branch.else_body = guard(branch.else_body, others);
    return stmt.with(branch);
  }

  Stmt once(const Stmt& stmt, int64_t first) const {
    Store store = *stmt.as<Store>();
    if (uniformity_.is_uniform(store.value)) return when(eq(thread_, first), stmt);
    if (!any_access(stmt, [&](const Access& access) {
          return access.reads && equal(access.view, store.view) &&
                 equal(access.indices, store.indices);
        }))
      return stmt;
    if (uses(store.value, thread_) && !has_effect(store.value))
      throw CompileError(
          stmt.location(),
          fmt::format("every thread updates this element of '{}' with a value of its "
                      "own; use an atomic or a reduction",
                      store.view.name()));
    const Var updated("updated", store.value.type());
    const Stmt compute = stmt.with(Let{updated, store.value});
    store.value = updated;
    return seq({compute, stmt.with(store)});
  }

  const Uniformity uniformity_;
  const Function& function_;
  const Var thread_;
};

}  // namespace

void update_once(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    Shape threads(kernel.as<Kernel>()->threads[0]);
    std::iota(threads.begin(), threads.end(), 0);
    return UpdateGuard(kernel, site.function()).guard(kernel, threads);
  });
}

}  // namespace tirc::passes
