// Every thread runs a scalar statement, but an update that is the same in all of them is meant to
// happen once. The first thread to reach it does it for the others.
//
//   tile[63] += total[0]        ->      if thread == 0: tile[63] += total[0]
//
// A value with a shuffle in it is computed by all threads before any stores it.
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
// An update of an element that each thread's data pick becomes an atomic, or else takes turns too.
#include <algorithm>
#include <numeric>
#include <span>

#include "ir/arith/evaluator.h"
#include "passes/analysis/atomic_updates.h"
#include "passes/analysis/block_updates.h"
#include "passes/analysis/injectivity.h"
#include "passes/analysis/thread_values.h"
#include "passes/memory/lockstep.h"
#include "passes/passes.h"
#include "passes/tiles/turns.h"

namespace tirc::passes {
namespace {

// The threads that may reach a statement.
struct Arrivals {
  Shape threads;
  bool includes_first = true;  // If any does, the first of them does.
  bool by_own_data = false;
  bool by_exchange = false;  // By what may be the same in a warp or in the block, such as a vote.
  bool includes_all = true;  // If any does, all do.
  bool are_thread_set = true;
  bool can_meet = true;  // No thread that stays behind is waited for by hand.
  Exprs keys;            // Threads in which one of these differs never come together.
};

using OpenUpdates = std::vector<OpenUpdate>;

class UpdateGuard {
 public:
  UpdateGuard(const Stmt& kernel, const Function& function, Diagnostics& diagnostics)
      : kernel_(kernel),
        uniformity_(kernel),
        values_(kernel),
        turns_(kernel, function, diagnostics),
        function_(function),
        thread_(kernel.as<Kernel>()->thread_vars[0]) {}

  Stmt guard_kernel(const Shape& threads) const {
    OpenUpdates open;
    return guard(kernel_, {threads}, open);
  }

 private:
  Stmt guard_body(const Stmt& body, const Arrivals& arrivals, OpenUpdates& open) const {
    if (arrivals.threads.size() < 2) return body;
    Stmts stmts = statements(with_atomic_scatters(body, arrivals.threads));
    std::vector<OpenUpdates> updates(stmts.size());
    for (size_t place = 0; place < stmts.size(); ++place) {
      stmts[place] = guard(stmts[place], arrivals, updates[place]);
      // What all threads read of a common element, they have read before any writes it.
      if (arrivals.includes_all)
        std::erase_if(updates[place], [](const OpenUpdate& each) { return !each.is_scattered; });
    }
    Stmt result = turns_.round_updates(stmts, updates, arrivals.threads, arrivals.can_meet, open);
    return std::ranges::equal(statements(result), statements(body), &Stmt::same_as) ? body : result;
  }

  Stmt guard(const Stmt& stmt, Arrivals arrivals, OpenUpdates& open) const {
    arrivals = within(stmt, arrivals);
    if (arrivals.threads.size() < 2 || stmt.as<Parallel>()) return stmt;
    if (stmt.as<Store>()) return guard_store(stmt, arrivals, open);
    if (const Stmt update = as_tested_scatter(stmt, arrivals.threads)) return update;
    const size_t known = open.size();
    Stmt result = guard_bodies(stmt, arrivals, open);
    if (const auto* branch = stmt.as<If>())
      for (OpenUpdate& update : std::span(open).subspan(known))
        if (update.is_scattered || values_.is_own(update.inputs.front()))
          update.inputs.push_back(branch->condition);
    return result;
  }

  Stmt guard_bodies(const Stmt& stmt, Arrivals arrivals, OpenUpdates& open) const {
    if (parts_threads(stmt)) {
      if (stmt.as<If>()) return guard_branch(stmt, arrivals, open);
      arrivals = in_loop(stmt, arrivals);
      if (needs_turns(stmt, stmt, arrivals)) return turns_.one_by_one(stmt, arrivals.threads);
    }
    return map_bodies(stmt, [&](const Stmt& body) { return guard_body(body, arrivals, open); });
  }

  // Where the author has put a barrier, all threads come, whatever the condition looks like.
  bool parts_threads(const Stmt& stmt) const {
    const auto* branch = stmt.as<If>();
    return uniformity_.diverges(stmt) &&
           !(branch && is_empty(branch->else_body) &&
             std::ranges::any_of(statements(branch->then_body),
                                 [](const Stmt& each) { return as_call(each, Op::SyncThreads); }));
  }

  Arrivals in_loop(const Stmt& loop, Arrivals arrivals) const {
    arrivals.includes_first = arrivals.includes_all = arrivals.are_thread_set = false;
    arrivals.can_meet &= !synchronizes_by_hand(loop);
    for_each_expr(loop, [&](const Expr& expr) { note_choice(expr, arrivals); });
    visit(loop, [&](const Stmt& each) {
      if (each.as<If>() && can_leave(each)) note_choice(each.as<If>()->condition, arrivals);
    });
    return arrivals;
  }

  void note_choice(const Expr& condition, Arrivals& arrivals) const {
    arrivals.by_own_data |= values_.is_own_data(condition) || values_.picks_lanes(condition);
    arrivals.by_exchange |= values_.is_exchanged(condition);
  }

  Stmt guard_branch(const Stmt& stmt, Arrivals arrivals, OpenUpdates& open) const {
    If branch = *stmt.as<If>();
    const Shape threads = arrivals.threads;
    arrivals.can_meet &= !synchronizes_by_hand(stmt);
    const auto [taking, others] = divide(branch.condition, arrivals);
    if (needs_turns(stmt, branch.then_body, taking) ||
        (branch.else_body && needs_turns(stmt, branch.else_body, others))) {
      const Var taken("taken", kBool);
      const Stmt test = stmt.with(Let{taken, branch.condition});
      // In `if x > best[0]: best[0] = x`, an earlier turn may have spoilt the thread's claim.
      branch.condition = turns_.can_run_alone(test) && !has_effect(branch.condition)
                             ? logical_and(taken, branch.condition)
                             : Expr(taken);
      return seq({test, turns_.one_by_one(stmt.with(branch), threads)});
    }
    branch.then_body = guard_body(branch.then_body, taking, open);
    if (branch.else_body) branch.else_body = guard_body(branch.else_body, others, open);
    return stmt.with(branch);
  }

  Stmt guard_store(const Stmt& stmt, const Arrivals& arrivals, OpenUpdates& open) const {
    const Store& store = *stmt.as<Store>();
    if (!is_common_memory(store.view)) return stmt;
    if (arrivals.includes_first && updates_common_element(stmt, uniformity_, function_))
      return once(stmt, arrivals.threads);
    const Expr element = load(store.view, store.indices, store.value.type().lanes);
    const auto is_element = [&](const Expr& each) { return equal(each, element); };
    if (is_scattered(store, arrivals.threads)) {
      open.push_back({stmt, element, {store.value}, true});
      return stmt;
    }
    if (has_own_element(store) || !contains_expr(kernel_, is_element)) return stmt;
    Exprs keys = store.indices;
    keys.insert(keys.end(), arrivals.keys.begin(), arrivals.keys.end());
    const Shape sharers = agreeing_with_first(keys, arrivals.threads);
    if (sharers.size() < 2) return stmt;
    const bool reads_it = contains(store.value, is_element);
    if (arrivals.includes_all) return reads_it ? once_in_group(stmt, sharers, arrivals) : stmt;
    if (arrivals.by_own_data || is_each_ones(store.value, sharers) || are_leaders(sharers) ||
        (uniformity_.is_uniform(element) && values_.is_own(store.value))) {
      open.push_back({stmt, element, {store.value}});
      return stmt;
    }
    if (!reads_it) return stmt;
    if (arrivals.by_exchange && sharers.front() / kWarpSize != sharers.back() / kWarpSize)
      throw CompileError(
          stmt.location(),
          fmt::format("whole warps may get here, and it is unclear whether '{}' is updated once, "
                      "by each warp or by each thread; pick the threads by their numbers, or use "
                      "an atomic",
                      store.view.name()));
    // Barriers keep threads apart at a tensor's element only if it is common, or they take turns.
    const Stmts parts = statements(computed_first(stmt));
    return store.view.space() == Space::Shared || uniformity_.is_uniform(element)
               ? seq(parts)
               : seq({parts.front(), turns_.one_by_one(parts.back(), arrivals.threads)});
  }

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
      note_choice(part, taking);
      if (const Call* match = as_call(part, Op::Eq))
        for (const size_t side : {0, 1})
          if (is_plain(match->args[side]) && uniformity_.is_uniform(match->args[1 - side]))
            taking.keys.push_back(match->args[side]);
    }
    others.by_own_data = taking.by_own_data;
    others.by_exchange = taking.by_exchange;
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
             updates_itself(*store, owner) && can_take_turns(owner);
    if (!body.same_as(owner) && parts_threads(body)) return false;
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

  // A branch's condition is evaluated beforehand.
  bool can_take_turns(const Stmt& owner) const {
    const auto* branch = owner.as<If>();
    return branch ? turns_.can_run_alone(seq({branch->then_body, branch->else_body}))
                  : turns_.can_run_alone(owner);
  }

  // In `counts[label[thread]] += 1`, only the data can tell whether threads meet. An index that
  // also has a number for each thread outside a load is meant to keep them apart.
  bool is_scattered(const Store& store, const Shape& threads) const {
    if (!values_.loads_own(address(store.view, store.indices),
                           [&](const Expr& index) { return differs_in_all(index); }))
      return false;
    Exprs without_loads;
    for (const Expr& index : store.indices) {
      const Expr rest = rewrite(index, [](const Expr& each) {
        return each.as<Load>() ? constant(each.type(), 0) : each;
      });
      if (differs_in_all(rest)) return false;
      if (uses(rest, thread_)) without_loads.push_back(rest);
    }
    return agreeing_with_first(without_loads, threads).size() > 1;
  }

  bool differs_in_all(const Expr& index) const {
    Analyzer analyzer;
    return slope(index, thread_, analyzer).value_or(0) != 0;
  }

  // Whether nothing but the thread's number makes it differ between threads.
  bool is_plain(const Expr& expr) const {
    return uniformity_.is_uniform(substitute(expr, {{thread_.id(), int32(0)}}));
  }

  // As far as can be told.
  bool has_own_element(const Store& store) const {
    return std::ranges::any_of(store.indices, [&](const Expr& index) {
      return !is_plain(index) || differs_in_all(index);
    });
  }

  // How far `value` is in `thread` from what it is in `first`.
  std::optional<int64_t> gap(const Expr& value, int64_t first, int64_t thread) const {
    if (!uses(value, thread_)) return 0;
    if (!value.type().is_integer()) return std::nullopt;
    return as_int(Analyzer().simplify(substitute(value, {{thread_.id(), int32(thread)}}) -
                                      substitute(value, {{thread_.id(), int32(first)}})));
  }

  // Those of `threads` in which all the values are known to be as in the first.
  Shape agreeing_with_first(const Exprs& values, Shape threads) const {
    const int64_t first = threads.front();
    std::erase_if(threads, [&](int64_t each) {
      return each != first && !std::ranges::all_of(values, [&](const Expr& value) {
               return gap(value, first, each) == 0;
             });
    });
    return threads;
  }

  // Whether it takes an element that is another one for the second of `sharers` than for the first.
  bool is_each_ones(const Expr& value, const Shape& sharers) const {
    return values_.loads_own(value, [&](const Expr& index) {
      return gap(index, sharers[0], sharers[1]).value_or(0) != 0;
    });
  }

  // Each warp has a leader only to hand in a result of its own.
  static bool are_leaders(const Shape& threads) {
    return std::ranges::adjacent_find(threads, [](int64_t a, int64_t b) {
             return a / kWarpSize == b / kWarpSize;
           }) == threads.end();
  }

  Stmt with_atomic_scatters(const Stmt& body, const Shape& threads) const {
    Stmt result = body;
    for (const Stmt& stmt : statements(body))
      if (stmt.as<Store>() && is_common_memory(stmt.as<Store>()->view) &&
          is_scattered(*stmt.as<Store>(), threads))
        if (Stmt atomic = with_atomic_update(result, stmt)) result = std::move(atomic);
    return result;
  }

  // `if x > best[e]: best[e] = x` is one update, whose test must be repeated with it. Null for any
  // other statement.
  Stmt as_tested_scatter(const Stmt& stmt, const Shape& threads) const {
    const auto* branch = stmt.as<If>();
    const auto* store =
        branch && is_empty(branch->else_body) ? branch->then_body.as<Store>() : nullptr;
    if (!store || !is_common_memory(store->view) || !is_scattered(*store, threads) ||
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
  Stmt once_in_group(const Stmt& stmt, const Shape& sharers, const Arrivals& arrivals) const {
    const Store& store = *stmt.as<Store>();
    if (is_each_ones(store.value, sharers)) refuse(stmt);
    // insert-barriers leaves a thread's own accesses to a tensor to their author.
    const bool needs_barriers = store.view.space() == Space::Global && arrivals.are_thread_set;
    return computed_first(stmt,
                          needs_barriers ? perform(stmt.location(), Op::SyncThreads) : seq({}));
  }

  Stmt once(const Stmt& stmt, const Shape& threads) const {
    const Store& store = *stmt.as<Store>();
    if (uniformity_.is_uniform(store.value)) return when(eq(thread_, threads[0]), stmt);
    if (!any_access(stmt, [&](const Access& access) {
          return access.reads && equal(access.view, store.view) &&
                 equal(access.indices, store.indices);
        }))
      return stmt;
    if (values_.is_own(store.value) || are_leaders(threads)) refuse(stmt);
    const bool takes_all = contains(store.value, [](const Expr& each) {
      return each.as<Call>() && info(each.as<Call>()->op).traits.varying;
    });
    return takes_all ? computed_first(stmt) : when(eq(thread_, threads[0]), stmt);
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

  const Stmt kernel_;
  const Uniformity uniformity_;
  const ThreadValues values_;
  const Turns turns_;
  const Function& function_;
  const Var thread_;
};

}  // namespace

void update_once(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    Shape threads(kernel.as<Kernel>()->threads[0]);
    std::iota(threads.begin(), threads.end(), 0);
    const Stmt named = with_loaded_indices_named(kernel, site.function());
    const Stmt guarded =
        UpdateGuard(named, site.function(), context.diagnostics).guard_kernel(threads);
    return guarded.same_as(named) ? kernel : guarded;
  });
}

}  // namespace tirc::passes
