// Every thread runs a scalar statement, but an update that is the same in all of them is meant to
// happen once. The first thread to reach it does it for the others.
//
//   tile[63] += total[0]        ->      if thread == 0: tile[63] += total[0]
//
// A value that only looks as if it could differ, such as the result of a reduction by shuffles, is
// computed by all threads before any stores it.
//
// Where each thread's own data decide whether it makes an update, one thread may get there, as in a
// search, or many. The first is right under any compiler, so it cannot be refused, and the threads
// take turns:
//
//   if A[thread] > 0:                   taken = A[thread] > 0
//       count[0] += 1           ->      for turn in range(128):
//                                           if thread == turn and taken and A[thread] > 0:
//                                               count[0] += 1
//
// An update of an element that each thread's data pick becomes an atomic.
#include <algorithm>
#include <numeric>

#include "ir/arith/evaluator.h"
#include "passes/analysis/atomic_updates.h"
#include "passes/analysis/block_updates.h"
#include "passes/analysis/injectivity.h"
#include "passes/analysis/thread_values.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// The threads that may reach a statement.
struct Arrivals {
  Shape threads;
  bool includes_first = true;  // If any does, the first of them does.
  bool by_own_data = false;
  bool includes_all = true;  // If any does, all do.
  bool are_thread_set = true;
};

class UpdateGuard {
 public:
  UpdateGuard(const Stmt& kernel, const Function& function, Diagnostics& diagnostics)
      : uniformity_(kernel),
        values_(kernel),
        function_(function),
        diagnostics_(diagnostics),
        thread_(kernel.as<Kernel>()->thread_vars[0]) {}

  Stmt guard(const Stmt& stmt, Arrivals arrivals) const {
    arrivals = within(stmt, arrivals);
    if (arrivals.threads.size() < 2 || stmt.as<Parallel>()) return stmt;
    if (updates_common_element(stmt, uniformity_, function_))
      return arrivals.includes_first ? once(stmt, arrivals.threads) : stmt;
    if (Stmt atomic = with_atomic_scatters(stmt); !atomic.same_as(stmt))
      return stmt.as<Seq>() ? guard(atomic, arrivals) : atomic;
    if (const Stmt update = as_tested_scatter(stmt)) return update;
    if (stmt.as<Store>() && arrivals.includes_all) return once_in_each_group(stmt, arrivals);
    if (!uniformity_.diverges(stmt))
      return map_bodies(stmt, [&](const Stmt& body) { return guard(body, arrivals); });
    if (!stmt.as<If>()) {
      Arrivals inside = {arrivals.threads, false, arrivals.by_own_data, false};
      for_each_expr(stmt,
                    [&](const Expr& expr) { inside.by_own_data |= values_.is_own_data(expr); });
      if (needs_turns(stmt, stmt, inside)) return in_turns(stmt, arrivals.threads);
      return map_bodies(stmt, [&](const Stmt& body) { return guard(body, inside); });
    }
    If branch = *stmt.as<If>();
    const auto [taking, others] = divide(branch.condition, arrivals);
    if (needs_turns(stmt, branch.then_body, taking) ||
        (branch.else_body && needs_turns(stmt, branch.else_body, others))) {
      const Var taken("taken", kBool);
      const Stmt test = stmt.with(Let{taken, branch.condition});
      // In `if x > best[0]: best[0] = x`, an earlier turn may have spoilt the thread's claim.
      branch.condition =
          has_effect(branch.condition) ? Expr(taken) : logical_and(taken, branch.condition);
      return seq({test, in_turns(stmt.with(branch), arrivals.threads)});
    }
    branch.then_body = guard(branch.then_body, taking);
    if (branch.else_body) branch.else_body = guard(branch.else_body, others);
    return stmt.with(branch);
  }

 private:
  static Arrivals within(const Stmt& stmt, Arrivals arrivals) {
    if (const auto* set = stmt.as<ThreadSet>())
      std::erase_if(arrivals.threads, [&](int64_t each) {
        return each < set->first || each >= set->first + set->count;
      });
    return arrivals;
  }

  // What a step of the thread's number adds to the left side of a comparison, against the right.
  // 0 unless that is all in which the threads differ.
  int64_t gain_of(const Expr& comparison) const {
    const Exprs& sides = comparison.as<Call>()->args;
    if (!sides[0].type().is_signed() || has_effect(comparison) ||
        !uniformity_.is_uniform(substitute(comparison, {{thread_.id(), int32(0)}})))
      return 0;
    Analyzer analyzer;
    return slope(sides[0], thread_, analyzer).value_or(0) > 0 && !uses(sides[1], thread_)   ? 1
           : slope(sides[1], thread_, analyzer).value_or(0) > 0 && !uses(sides[0], thread_) ? -1
                                                                                            : 0;
  }

  // Into those that take the branch, and the others.
  std::pair<Arrivals, Arrivals> divide(const Expr& condition, const Arrivals& arrivals) const {
    Arrivals taking = arrivals, others = arrivals;
    taking.are_thread_set = others.are_thread_set = false;
    bool is_exact = true;
    for (const Expr& part : conjuncts(condition)) {
      if (const std::optional<Evaluator> test = Evaluator::prepare(part, {thread_})) {
        std::erase_if(taking.threads, [&](int64_t each) { return (*test)({&each, 1}) == 0; });
        continue;
      }
      is_exact = false;
      if (uniformity_.is_uniform(part)) continue;
      const bool is_limit = (as_call(part, Op::Lt) || as_call(part, Op::Le)) && gain_of(part) > 0;
      if (as_call(part, Op::Eq) && gain_of(part) != 0) taking.threads.clear();  // One at most.
      taking.includes_first &= is_limit;
      taking.includes_all = false;
      taking.by_own_data |= values_.is_own_data(part);
    }
    others.by_own_data = taking.by_own_data;
    others.includes_first &= is_exact;
    others.includes_all &= is_exact;
    if (is_exact)
      std::erase_if(others.threads,
                    [&](int64_t each) { return std::ranges::binary_search(taking.threads, each); });
    return {taking, others};
  }

  // Whether `body`, of the divergent `owner`, has an update that several threads may make at once,
  // outside any further divergent statement. Threads that meet in it cannot take turns.
  bool needs_turns(const Stmt& owner, const Stmt& body, const Arrivals& arrivals) const {
    if (arrivals.includes_first || arrivals.threads.size() < 2 || body.as<Parallel>()) return false;
    if (const auto* store = body.as<Store>())
      return (arrivals.by_own_data || values_.is_own(store->value)) &&
             updates_itself(*store, owner) && can_run_alone(owner);
    if (!body.same_as(owner) && uniformity_.diverges(body)) return false;
    bool needs = false;
    for_each_body(body, [&](const Stmt& inner) {
      needs = needs || needs_turns(owner, inner, within(body, arrivals));
    });
    return needs;
  }

  bool updates_itself(const Store& store, const Stmt& scope) const {
    const Expr element = load(store.view, store.indices, store.value.type().lanes);
    const auto is_element = [&](const Expr& each) { return equal(each, element); };
    if (!is_common_memory(store.view) || !uniformity_.is_uniform(element)) return false;
    return Sources(scope, Sources::Through::Values).any(store.value, is_element) ||
           (scope.as<If>() && contains(scope.as<If>()->condition, is_element) &&
            values_.is_own(store.value));
  }

  // In `counts[label[thread]] += 1`, only the data can tell whether threads meet. An index that
  // also has the thread's number outside a load is meant to keep them apart.
  bool is_scattered(const Store& store) const {
    const auto is_each_threads = [&](const Expr& index) {
      Analyzer analyzer;
      return slope(index, thread_, analyzer).value_or(0) != 0;
    };
    const Expr element = address(store.view, store.indices);
    const Expr without_loads = rewrite(element, [](const Expr& each) {
      return each.as<Load>() ? constant(each.type(), 0) : each;
    });
    return !uses(without_loads, thread_) && values_.loads_own(element, is_each_threads);
  }

  // For the statement itself, or those of a sequence.
  Stmt with_atomic_scatters(const Stmt& body) const {
    Stmt result = body;
    for (const Stmt& stmt : statements(body))
      if (stmt.as<Store>() && is_common_memory(stmt.as<Store>()->view) &&
          is_scattered(*stmt.as<Store>()))
        if (Stmt atomic = with_atomic_update(result, stmt)) result = std::move(atomic);
    return result;
  }

  // `if x > best[e]: best[e] = x` is one update, whose test must be repeated with it. Null for any
  // other statement.
  Stmt as_tested_scatter(const Stmt& stmt) const {
    const auto* branch = stmt.as<If>();
    const auto* store =
        branch && is_empty(branch->else_body) ? branch->then_body.as<Store>() : nullptr;
    if (!store || !is_common_memory(store->view) || !is_scattered(*store) ||
        has_effect(branch->condition))
      return {};
    const Expr element = load(store->view, store->indices, store->value.type().lanes);
    Expr reaches = boolean(true), wins = boolean(true);
    for (const Expr& part : conjuncts(branch->condition)) {
      const bool is_test = !is_int(wins, 1) ||
                           contains(part, [&](const Expr& each) { return equal(each, element); });
      Expr& whole = is_test ? wins : reaches;
      whole = logical_and(whole, part);
    }
    if (is_int(wins, 1)) return {};
    const Stmt update = branch->then_body.with(
        Store{store->view, store->indices, if_then_else(wins, store->value, element)});
    const Stmt atomic = with_atomic_update(update, update);
    return atomic ? when(reaches, atomic) : Stmt();
  }

  static bool is_common_memory(const View& view) {
    return view.space() == Space::Shared || view.space() == Space::Global;
  }

  // In `counts[thread // 32] += x`, each group of threads has an element.
  Stmt once_in_each_group(const Stmt& stmt, const Arrivals& arrivals) const {
    const Shape& threads = arrivals.threads;
    const Store& store = *stmt.as<Store>();
    const Expr element = load(store.view, store.indices, store.value.type().lanes);
    const auto is_plain = [&](const Expr& index) {
      return uniformity_.is_uniform(substitute(index, {{thread_.id(), int32(0)}}));
    };
    if (!is_common_memory(store.view) || !std::ranges::all_of(store.indices, is_plain) ||
        !contains(store.value, [&](const Expr& each) { return equal(each, element); }))
      return stmt;
    Analyzer analyzer;
    const auto gap = [&](const Expr& index, size_t other) {
      return as_int(analyzer.simplify(substitute(index, {{thread_.id(), int32(threads[other])}}) -
                                      substitute(index, {{thread_.id(), int32(threads[0])}})));
    };
    if (std::ranges::any_of(store.indices, [&](const Expr& index) {
          return slope(index, thread_, analyzer).value_or(0) != 0;
        }))
      return stmt;
    for (size_t other = 1; other < threads.size(); ++other) {
      if (!std::ranges::all_of(store.indices,
                               [&](const Expr& index) { return gap(index, other) == 0; }))
        continue;
      const auto is_apart = [&](const Expr& index) { return gap(index, other).value_or(0) != 0; };
      if (values_.loads_own(store.value, is_apart)) refuse(stmt);
      // insert-barriers leaves a thread's own accesses to a tensor to their author.
      const bool needs_barriers = store.view.space() == Space::Global && arrivals.are_thread_set;
      return computed_first(stmt,
                            needs_barriers ? perform(stmt.location(), Op::SyncThreads) : seq({}));
    }
    return stmt;
  }

  static bool can_run_alone(const Stmt& stmt) {
    return !can_leave(stmt) &&
           !contains(stmt, [](const Stmt& each) { return is_collective(each); }) &&
           !contains_a<While>(stmt) && !calls(stmt, [](const OpInfo& row) {
             return row.traits.has_effect && !row.traits.atomic && row.op != Op::Break &&
                    row.op != Op::Continue;
           });
  }

  Stmt in_turns(const Stmt& stmt, const Shape& threads) const {
    diagnostics_.warning(stmt.location(),
                         "several threads may update one element here, so they take turns, which "
                         "is slow; use an atomic or a reduction");
    const Var turn("turn", kInt32);
    return stmt.with(For{turn, int32(threads.back() - threads.front() + 1),
                         when(eq(thread_, turn + threads.front()), stmt)});
  }

  Stmt once(const Stmt& stmt, const Shape& threads) const {
    const Store& store = *stmt.as<Store>();
    if (uniformity_.is_uniform(store.value)) return when(eq(thread_, threads[0]), stmt);
    if (!any_access(stmt, [&](const Access& access) {
          return access.reads && equal(access.view, store.view) &&
                 equal(access.indices, store.indices);
        }))
      return stmt;
    // Each warp has a leader only to hand in a result of its own.
    const bool are_leaders = std::ranges::adjacent_find(threads, [](int64_t a, int64_t b) {
                               return a / kWarpSize == b / kWarpSize;
                             }) == threads.end();
    if (values_.is_own(store.value) || are_leaders) refuse(stmt);
    return computed_first(stmt);
  }

  [[noreturn]] static void refuse(const Stmt& stmt) {
    throw CompileError(
        stmt.location(),
        fmt::format("several threads update this element of '{}', each with a value of its "
                    "own; use an atomic or a reduction",
                    stmt.as<Store>()->view.name()));
  }

  static Stmt computed_first(const Stmt& stmt, const Stmt& barrier = seq({})) {
    Store store = *stmt.as<Store>();
    const Var updated("updated", store.value.type());
    const Stmt compute = stmt.with(Let{updated, store.value});
    store.value = updated;
    return seq({compute, barrier, stmt.with(store), barrier});
  }

  const Uniformity uniformity_;
  const ThreadValues values_;
  const Function& function_;
  Diagnostics& diagnostics_;
  const Var thread_;
};

}  // namespace

void update_once(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    Shape threads(kernel.as<Kernel>()->threads[0]);
    std::iota(threads.begin(), threads.end(), 0);
    const Stmt named = with_loaded_indices_named(kernel, site.function());
    const Stmt guarded =
        UpdateGuard(named, site.function(), context.diagnostics).guard(named, {threads});
    return guarded.same_as(named) ? kernel : guarded;
  });
}

}  // namespace tirc::passes
