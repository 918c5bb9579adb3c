// A local variable is each thread's own, so a Parallel loop leaves in it only what that thread's
// iterations gave. Two uses of that are sound whichever iterations those were:
//
// 1. The threads go on to combine their parts, by shuffles, atomics or shared memory.
// 2. Each thread has one iteration, and keeps the variable to itself.
//
// Any other use takes a part for the whole, and is refused.
#include <algorithm>

#include "passes/analysis/loop_accesses.h"
#include "passes/analysis/uniformity.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

struct Statement {
  Stmt stmt;
  Stmt loop;  // The Parallel loop around it, or null.
  bool in_one_thread;
  int threads;
  int64_t iterations;  // Of that loop, at most.
  int serial_depth;
};

class PartialValues {
 public:
  PartialValues(const Stmt& kernel, Site& site) : uniformity_(kernel), sources_(kernel) {
    site.visit_inside(kernel, [&](const Stmt& stmt) {
      const Interval threads = site.analyzer().bounds(kernel.as<Kernel>()->thread_vars[0]);
      Statement each{stmt, {}, threads.min == threads.max, site.thread_count(), 1, 0};
      for (const Stmt& owner : site.device_owners()) {
        each.serial_depth += is_sequential_loop(owner);
        if (owner.as<Parallel>()) each.loop = owner;
      }
      if (each.loop)
        for (const Expr& extent : each.loop.as<Parallel>()->extents)
          each.iterations = std::min(
              each.iterations * std::min(site.analyzer().bounds(extent).max, kMany), kMany);
      if (const auto* allocate = stmt.as<Allocate>()) allocations_[allocate->storage->id] = each;
      statements_.push_back(each);
    });
  }

  void check(Diagnostics& diagnostics) const {
    std::set<std::pair<const void*, uint64_t>> checked;
    for (const Statement& each : statements_) {
      const auto* store = each.stmt.as<Store>();
      if (!each.loop || each.threads == 1 || !store || store->view.space() != Space::Local ||
          allocations_.at(store->view.storage->id).loop || is_placed_by_author(each) ||
          !differs_by_iteration(each) ||
          !checked.emplace(each.loop.identity(), store->view.storage->id).second || is_sound(each))
        continue;
      diagnostics.error(
          each.stmt.location(),
          fmt::format("each thread has its own '{}', which gets only that thread's "
                      "share of the parallel iterations; use T.reduce_sum or its like, "
                      "T.alloc_reducer, an atomic or T.serial",
                      store->view.name()));
    }
  }

 private:
  static constexpr int64_t kMany = 1 << 20;

  // The author says which thread runs each iteration, and where in its array the result goes.
  static bool is_placed_by_author(const Statement& each) {
    const Parallel& loop = *each.loop.as<Parallel>();
    return loop.layout && std::ranges::any_of(loop.vars, [&](const Var& var) {
             return any_uses(each.stmt.as<Store>()->indices, var);
           });
  }

  // A sum or a last value, a count, or a flag. The state of a random generator is none of these.
  static bool differs_by_iteration(const Statement& each) {
    const Parallel& loop = *each.loop.as<Parallel>();
    const Store& store = *each.stmt.as<Store>();
    const Sources sources(loop.body, Sources::Through::Values);
    const auto by_iteration = [&](const Expr& expr) {
      return std::ranges::any_of(loop.vars,
                                 [&](const Var& var) { return sources.depends_on(expr, var); });
    };
    if (by_iteration(store.value)) return true;
    if (!is_scalar_variable(*store.view.storage)) return false;
    if (count_accesses(each.stmt, store.view.storage) > 1) return true;
    return !store.view.type.is_float() &&
           std::ranges::any_of(loop_accesses(loop.body), [&](const LoopAccess& access) {
             return access.stmt.same_as(each.stmt) &&
                    std::ranges::any_of(access.conditions, by_iteration);
           });
  }

  // Whether the first of these statements to touch `local` reads it.
  static bool is_read_first(auto first, auto end, const Storage& local) {
    for (; first != end; ++first) {
      bool reads = false, writes = false;
      for_each_own_access(first->stmt, [&](const Access& access) {
        if (access.view.storage != local) return;
        writes |= access.writes;
        reads |= access.reads && !(access.writes && access.form == Access::Form::Address);
      });
      if (reads || writes) return reads;
    }
    return false;
  }

  bool is_sound(const Statement& writer) const {
    const Storage& local = writer.stmt.as<Store>()->view.storage;
    const auto in_loop = [&](const Statement& each) { return each.loop.same_as(writer.loop); };
    const auto first = std::ranges::find_if(statements_, in_loop);
    const auto end = std::find_if_not(first, statements_.end(), in_loop);
    if (!is_read_first(first, end, local) && !is_read_first(end, statements_.end(), local))
      return true;
    bool is_combined = false, is_kept = writer.iterations <= writer.threads && !is_lone_sum(writer);
    for (auto user = first; user != statements_.end(); ++user) {
      if (!uses_value(user->stmt, local)) continue;
      is_combined |= user >= end && combines(*user);
      is_kept &= keeps_to_thread(*user, writer);
    }
    return is_combined || is_kept;
  }

  // With one iteration for each thread, this update would add to nothing.
  bool is_lone_sum(const Statement& writer) const {
    const Storage& local = writer.stmt.as<Store>()->view.storage;
    return count_accesses(writer.stmt, local) > 1 &&
           writer.serial_depth == allocations_.at(local->id).serial_depth &&
           std::ranges::none_of(statements_, [&](const Statement& each) {
             const auto* store = each.stmt.as<Store>();
             return store && store->view.storage == local && &each != &writer &&
                    (each.loop || !is_pure(store->value) || !uniformity_.is_uniform(store->value));
           });
  }

  bool uses_value(const Stmt& stmt, const Storage& local) const {
    bool found = false;
    for_each_expr(stmt, [&](const Expr& expr) {
      found = found || sources_.any(expr, [&](const Expr& each) {
        return each.as<Load>() && each.as<Load>()->view.storage == local;
      });
    });
    for_each_own_access(stmt, [&](const Access& access) { found |= access.view.storage == local; });
    return found;
  }

  bool combines(const Statement& user) const {
    if (user.in_one_thread || (user.loop && user.iterations != user.threads)) return false;
    const auto* store = user.stmt.as<Store>();
    bool exchanges =
        store && !uniformity_.is_uniform(address(store->view, store->indices)) &&
        (store->view.space() == Space::Shared || store->view.space() == Space::Fragment);
    for_each_expr(user.stmt, [&](const Expr& expr) { exchanges |= has_effect(expr); });
    return exchanges || (user.stmt.as<Copy>() && info(user.stmt.as<Copy>()->op).traits.atomic) ||
           (user.stmt.as<If>() &&
            calls(user.stmt, [](const OpInfo& row) { return row.traits.atomic; }));
  }

  bool keeps_to_thread(const Statement& user, const Statement& writer) const {
    if (user.loop)
      return equal(user.loop.as<Parallel>()->extents, writer.loop.as<Parallel>()->extents);
    const auto* store = user.stmt.as<Store>();
    if (writer.iterations == 1 || (store && store->view.space() == Space::Local)) return true;
    return !user.in_one_thread &&
           !(store && uniformity_.is_uniform(address(store->view, store->indices)));
  }

  const Uniformity uniformity_;
  const Sources sources_;
  std::vector<Statement> statements_;  // In the order of the text.
  std::map<uint64_t, Statement> allocations_;
};

}  // namespace

void check_parallelism(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    const bool stores_local = contains(kernel, [](const Stmt& stmt) {
      return stmt.as<Parallel>() && any_access(stmt, [](const Access& access) {
               return access.writes && access.view.space() == Space::Local;
             });
    });
    if (stores_local) PartialValues(kernel, site).check(context.diagnostics);
    return kernel;
  });
}

}  // namespace tirc::passes
