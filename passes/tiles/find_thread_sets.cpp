// Says which threads share each statement's work. Blocks become one-dimensional, and a guard that
// picks a range of threads becomes a thread set:
//
//   if tx >= 128:                     with thread_set(first=128, count=128):
//       T.copy(X, S)          ->          T.copy(X, S)      # divided among these 128 threads
#include <algorithm>

#include "ir/arith/evaluator.h"
#include "passes/analysis/uniformity.h"
#include "passes/passes.h"
#include "passes/tiles/agree_on_guards.h"
#include "passes/tiles/join_role_barriers.h"

namespace tirc::passes {
namespace {

Stmt with_one_thread_var(const Stmt& stmt) {
  if (!stmt.as<Kernel>() || stmt.as<Kernel>()->threads.size() == 1) return stmt;
  Kernel kernel = *stmt.as<Kernel>();
  const Var thread("thread", kInt32);
  Substitution parts;
  int64_t place = 1;
  for (size_t axis = 0; axis < kernel.threads.size(); place *= kernel.threads[axis++])
    parts[kernel.thread_vars[axis].id()] = thread / place % kernel.threads[axis];
  kernel.body = substitute(kernel.body, parts);
  kernel.thread_vars = {thread};
  kernel.threads = {place};
  return stmt.with(kernel);
}

class ThreadSetFinder {
 public:
  explicit ThreadSetFinder(Var thread) : thread_(std::move(thread)) {}

  Stmt find(const Stmt& stmt, int first, int count) const {
    if (const auto* set = stmt.as<ThreadSet>()) first = set->first, count = set->count;
    if (stmt.as<Parallel>()) return stmt;
    if (const auto* branch = stmt.as<If>(); branch && wants_sets(stmt))
      if (Stmt sets = split(stmt, *branch, first, count)) return sets;
    return map_bodies(stmt, [&](const Stmt& body) { return find(body, first, count); });
  }

 private:
  static bool wants_sets(const Stmt& stmt) {
    return contains(stmt,
                    [](const Stmt& each) {
                      return is_collective(each) || as_call(each, Op::SyncThreads);
                    }) ||
           calls(stmt, [](const OpInfo& row) {
             return row.traits.mbarrier || row.feature == Feature::RegisterResizing;
           });
  }

  // Null unless the threads on each side of the branch are one range of whole warps, or within one.
  Stmt split(const Stmt& stmt, const If& branch, int first, int count) const {
    const auto test = Evaluator::prepare(branch.condition, {thread_});
    if (!test) return split_conjunction(stmt, branch, first, count);
    Stmts sets;
    for (const bool side : {true, false}) {
      const Stmt& body = side ? branch.then_body : branch.else_body;
      if (is_empty(body)) continue;
      const std::vector<ThreadSet> ranges = ranges_where(*test, side, first, count);
      // Only an `elif` means the same in several sets as in their union.
      if (ranges.size() > 1 && !(body.as<If>() && uses(body.as<If>()->condition, thread_)))
        return {};
      for (ThreadSet set : ranges) {
        const bool whole_warps = set.first % kWarpSize == 0 && set.count % kWarpSize == 0;
        const bool in_one_warp = set.first % kWarpSize + set.count <= kWarpSize;
        if (!whole_warps && !in_one_warp && set.count != count) return {};
        set.body = find(ranges.size() > 1 ? refresh_definitions(body) : body, set.first, set.count);
        if (ranges.size() > 1 && !is_empty(set.body) && !holds_only_sets(set.body)) return {};
        sets.push_back(stmt.with(set));
      }
    }
    return seq(sets);
  }

  static bool holds_only_sets(const Stmt& body) {
    const Stmts stmts = statements(body);
    return std::all_of(stmts.begin(), stmts.end(),
                       [](const Stmt& each) { return each.as<ThreadSet>() != nullptr; });
  }

  static std::vector<ThreadSet> ranges_where(const Evaluator& test, bool side, int first,
                                             int count) {
    std::vector<ThreadSet> ranges;
    for (int64_t thread = first; thread < first + count; ++thread) {
      if ((test({&thread, 1}) != 0) != side) continue;
      if (ranges.empty() || ranges.back().first + ranges.back().count != thread)
        ranges.push_back({static_cast<int>(thread), 0});
      ++ranges.back().count;
    }
    return ranges;
  }

  // `if a and b:` is `if a: if b:`, of which one may be a thread set.
  Stmt split_conjunction(const Stmt& stmt, const If& branch, int first, int count) const {
    const Call* both = as_call(branch.condition, Op::And);
    if (!both || !uses(branch.condition, thread_)) return {};
    Expr outer = both->args[0], inner = both->args[1];
    if (is_empty(branch.else_body))
      return find(stmt.with(If{outer, stmt.with(If{inner, branch.then_body})}), first, count);
    // The `else` is needed twice, and falls away in the sets that it does not name.
    if (!has_effect(outer) && Evaluator::prepare(inner, {thread_})) std::swap(outer, inner);
    if (!Evaluator::prepare(outer, {thread_}) || !branch.else_body.as<If>()) return {};
    const Stmt nested =
        stmt.with(If{inner, branch.then_body, refresh_definitions(branch.else_body)});
    return split(stmt, If{outer, nested, branch.else_body}, first, count);
  }

  Var thread_;
};

void refuse_divergent_work(const Stmt& stmt, const Stmt& divergent, const Uniformity& uniformity,
                           Diagnostics& diagnostics) {
  // An author's barrier is theirs to place.
  if (divergent && is_collective(stmt)) {
    diagnostics.report(
        {Severity::Error,
         stmt.location(),
         "all threads of a set take part in this statement, but not all may reach it",
         {{divergent.location(),
           "this differs between threads; a guard around tile statements must be "
           "the same in all of them, or pick one range of whole warps"}}});
    return;
  }
  const auto* set = stmt.as<ThreadSet>();
  Stmt cause = divergent ? divergent : uniformity.diverges(stmt) ? stmt : Stmt();
  if (set && set->count == 1) return;
  for_each_body(
      stmt, [&](const Stmt& body) { refuse_divergent_work(body, cause, uniformity, diagnostics); });
}

}  // namespace

void find_thread_sets(Module& module, const PassContext& context) {
  module.host.body = rewrite(module.host.body, [&](const Stmt& original) {
    if (!original.as<Kernel>()) return original;
    const Stmt flat = with_one_thread_var(original);
    const Kernel& kernel = *flat.as<Kernel>();
    Stmt result =
        agree_on_guards(ThreadSetFinder(kernel.thread_vars[0]).find(flat, 0, kernel.threads[0]));
    refuse_divergent_work(result, {}, Uniformity(result), context.diagnostics);
    return join_role_barriers(result, module.host.options);
  });
}

}  // namespace tirc::passes
