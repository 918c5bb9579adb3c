// A bare barrier in a role's branch holds back that role alone, unless the other roles have one
// too.
//
//   with thread_set(0, 128):                with thread_set(0, 128):
//       table[0] = n; sync_threads()            table[0] = n; named_barrier(0, 256)
//   with thread_set(128, 128):      ->      with thread_set(128, 128):
//       sync_threads(); x = table[0]            named_barrier(0, 256); x = table[0]
//
// Under `block_wide_sync` the author has said that they meet. Otherwise each role may just as well
// mean its own threads, so they are joined only where that cannot hang: all roles pass their
// barriers under the same control flow, and none waits before one for a signal that follows it.
#include "passes/tiles/join_role_barriers.h"

#include <algorithm>
#include <map>

#include "passes/analysis/effects.h"
#include "passes/analysis/uniformity.h"

namespace tirc::passes {
namespace {

// Stands for every numbered barrier and atomic; an mbarrier goes by its storage.
constexpr uint64_t kOtherChannel = 0;

// What a stretch of one role's code waits for, and what it signals.
struct Signals {
  IdSet waits, sends;

  void add(const Stmt& stmt, bool with_bodies) {
    const auto note = [&](const Expr& expr) {
      const auto* called = expr.as<Call>();
      if (!called) return;
      const OpTraits& traits = info(called->op).traits;
      const auto* barrier = traits.mbarrier ? called->args[0].as<Address>() : nullptr;
      const uint64_t channel = barrier ? barrier->view.storage->id : kOtherChannel;
      if (traits.acquires > SyncScope::ThreadSet || (traits.atomic && !stmt.as<Evaluate>()))
        waits.insert(channel);
      if (traits.releases > SyncScope::ThreadSet || traits.atomic) sends.insert(channel);
    };
    for_each_expr(stmt, [&](const Expr& expr) { visit(expr, note); });
    if (stmt.as<Copy>() || stmt.as<Gemm>())
      for_each_own_access(stmt, [&](const Access& access) {
        if (access.traits.mbarrier) sends.insert(access.view.storage->id);
      });
    if (with_bodies) for_each_body(stmt, [&](const Stmt& body) { add(body, true); });
  }
};

// The way of one thread through its barriers.
struct Route {
  Exprs steps;                        // Loops' extents and conditions, between marks.
  std::vector<Signals> stretches{1};  // Before each barrier, and after the last.
  std::vector<const void*> barriers;
  bool is_comparable = true;
  bool follows_remote_copy = false;
};

class RoleJoiner {
 public:
  RoleJoiner(const Stmt& kernel, bool always)
      : uniformity_(kernel), threads_(kernel.as<Kernel>()->threads[0]), always_(always) {}

  // For code that the whole block runs.
  Stmt join_in(const Stmt& body) {
    Stmts stmts = statements(body);
    for (auto first = stmts.begin(); first != stmts.end();) {
      if (!first->as<ThreadSet>() || first->as<ThreadSet>()->count == threads_) {
        *first = map_bodies(*first, [&](const Stmt& inner) { return join_in(inner); });
        ++first;
        continue;
      }
      const auto end = std::find_if(first, stmts.end(), [](const Stmt& each) {
        return !each.as<ThreadSet>() && !each.as<Let>() && !each.as<Allocate>() &&
               !(each.as<Store>() && each.as<Store>()->view.space() == Space::Local);
      });
      const std::set<const void*> joined = common_barriers(seq(Stmts(first, end)));
      for (; first != end; ++first) *first = widen(*first, joined);
    }
    return seq(stmts);
  }

 private:
  enum Mark { kBarrier, kLoop, kBranch, kEnd };

  Stmt widen(const Stmt& stmt, const std::set<const void*>& joined) const {
    return rewrite(stmt, [&](const Stmt& each) {
      return joined.contains(each.identity())
                 ? perform(each.location(), Op::NamedBarrier, {int32(0), int32(threads_)})
                 : each;
    });
  }

  std::set<const void*> common_barriers(const Stmt& roles) const {
    if (!calls(roles, Op::SyncThreads)) return {};
    std::set<int> leaders = {0};
    visit(roles, [&](const Stmt& each) {
      if (const auto* set = each.as<ThreadSet>())
        leaders.insert({set->first, (set->first + set->count) % threads_});
    });
    std::vector<Route> routes;
    std::set<const void*> barriers;
    for (const int thread : leaders) {
      Substitution names;
      follow(roles, thread, names, routes.emplace_back());
      if (routes.back().barriers.empty()) return {};
      barriers.insert(routes.back().barriers.begin(), routes.back().barriers.end());
    }
    return always_ || can_meet(routes) ? barriers : std::set<const void*>();
  }

  // `names` spells each role's own variables in terms that all roles share.
  void follow(const Stmt& stmt, int thread, Substitution& names, Route& route,
              int depth = 0) const {
    const auto* set = stmt.as<ThreadSet>();
    if (set && (thread < set->first || thread >= set->first + set->count)) return;
    if (const auto* let = stmt.as<Let>()) names[let->var.id()] = substitute(let->value, names);
    if (!calls(stmt, Op::SyncThreads)) {
      route.is_comparable &= !can_leave(stmt);
      return route.stretches.back().add(stmt, true);
    }
    if (as_call(stmt, Op::SyncThreads)) {
      // That which ends a copy to another block is the copy's own.
      if (route.follows_remote_copy) return;
      route.steps.push_back(int32(kBarrier));
      route.barriers.push_back(stmt.identity());
      route.stretches.emplace_back();
      return;
    }
    const auto* loop = stmt.as<For>();
    const bool is_control = !set && !stmt.as<Seq>();
    if (is_control) {
      route.steps.push_back(int32(is_sequential_loop(stmt) ? kLoop : kBranch));
      for_each_expr(stmt,
                    [&](const Expr& expr) { route.steps.push_back(substitute(expr, names)); });
      route.is_comparable &= !stmt.as<While>() && !uniformity_.diverges(stmt);
      if (loop) names[loop->var.id()] = counters_.try_emplace(depth, "k", kInt32).first->second;
    }
    for_each_body(stmt, [&](const Stmt& body) {
      follow(body, thread, names, route, depth + is_control);
      route.follows_remote_copy = !as_call(body, Op::SyncThreads) && calls(body, Op::StoreRemote);
      if (is_control) route.steps.push_back(int32(kEnd));
    });
  }

  static bool can_meet(const std::vector<Route>& routes) {
    // A local may hold another value in each role, and shared memory at each moment.
    const auto may_differ = [](const Expr& step) {
      return contains(step, [](const Expr& each) {
        return each.as<Load>() && each.as<Load>()->view.space() != Space::Global;
      });
    };
    for (const Route& route : routes)
      if (!route.is_comparable || !equal(route.steps, routes[0].steps) ||
          std::ranges::any_of(route.steps, may_differ))
        return false;
    IdSet awaited;
    for (size_t stretch = 1; stretch < routes[0].stretches.size(); ++stretch) {
      for (const Route& route : routes) awaited.merge(IdSet(route.stretches[stretch - 1].waits));
      for (const Route& route : routes)
        for (const uint64_t channel : route.stretches[stretch].sends)
          if (awaited.contains(channel)) return false;
    }
    return true;
  }

  const Uniformity uniformity_;
  const int threads_;
  const bool always_;
  mutable std::map<int, Var> counters_;  // By the depth of their loop.
};

}  // namespace

Stmt join_role_barriers(const Stmt& kernel, const FunctionOptions& options) {
  if (!contains_a<ThreadSet>(kernel)) return kernel;
  RoleJoiner joiner(kernel, options.block_wide_sync);
  return map_bodies(kernel, [&](const Stmt& body) { return joiner.join_in(body); });
}

}  // namespace tirc::passes
