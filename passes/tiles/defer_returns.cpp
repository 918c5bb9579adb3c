// A tile statement is divided among all the threads of its set, so those that return before it stay
// on to do their share. They skip whatever else is a thread's own.
//
//   if thread >= n: thread_return()         if thread >= n: alive = False
//   Y[thread] = 1                   ->      if no thread is alive: thread_return()
//   for i in parallel([256]): ...           if alive: Y[thread] = 1
//                                           for i in parallel([256]): ...
#include <algorithm>

#include "passes/analysis/block_updates.h"
#include "passes/analysis/effects.h"
#include "passes/passes.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

// A return, or a statement that its whole thread set does together.
struct Event {
  Stmt stmt;
  ThreadRange threads;
  Stmts owners;

  bool is_return() const { return as_call(stmt, Op::ThreadReturn) != nullptr; }
  bool is_inside(const Stmt& owner) const {
    return std::ranges::any_of(owners, [&](const Stmt& each) { return each.same_as(owner); });
  }
};

// Rewrites the body of one thread set.
class ReturnDeferrer {
 public:
  ReturnDeferrer(const Uniformity& uniformity, const Function& function, bool may_all_return)
      : uniformity_(uniformity), function_(function), may_all_return_(may_all_return) {}

  Stmt run(const Stmt& body) {
    Stmts prologue;
    alive_ = allocate_temporary(prologue, "alive", Space::Local, kBool, {1}, body.location());
    prologue.push_back(set_alive(body, true));
    return seq({seq(prologue), defer(body)});
  }

 private:
  Expr alive() const { return load(alive_, {int32(0)}); }
  Stmt set_alive(const Stmt& at, bool value) const {
    return at.with(Store{alive_, {int32(0)}, boolean(value)});
  }

  // For a statement that the whole set reaches, those that have returned included.
  Stmt defer(const Stmt& stmt) {
    if (is_collective(stmt)) return require_shared_operands(stmt);
    const bool returns = calls(stmt, Op::ThreadReturn);
    if (uniformity_.diverges(stmt) || (stmt.as<ThreadSet>() && returns)) {
      const Stmt result = skip(stmt, retire(stmt));
      some_returned_ |= returns;
      return seq({result, returns && may_all_return_ ? leave_together(stmt) : Stmt()});
    }
    some_returned_ |= returns && is_sequential_loop(stmt);
    if (stmt.as<Seq>() || stmt.as<If>() || stmt.as<ThreadSet>() || is_sequential_loop(stmt))
      return map_bodies(stmt, [&](const Stmt& body) { return defer(body); });
    return is_own(stmt) ? skip(stmt, stmt) : stmt;
  }

  // Whether it would matter that a thread which has returned ran this too.
  bool is_own(const Stmt& stmt) const {
    if (stmt.as<Let>() && is_pure(stmt.as<Let>()->value)) return false;
    bool varies = false;
    for_each_expr(stmt, [&](const Expr& expr) { varies |= !uniformity_.is_uniform(expr); });
    const Effects effects = own_effects_of(stmt, function_);
    return varies || effects.observable || is_thread_local(stmt) ||
           (stmt.as<Evaluate>() && !effects.writes.empty());
  }

  Stmt skip(const Stmt& original, const Stmt& stmt) {
    if (!some_returned_) return stmt;
    for_each_access(original, [&](const Access& access) {
      const Space space = access.view.space();
      if (access.writes && (space == Space::Local || space == Space::Fragment))
        lacking_.insert(access.view.storage->id);
    });
    const auto* let = stmt.as<Let>();
    if (!let) return when(alive(), stmt);
    lacking_.insert(let->var.id());
    return stmt.with(
        Let{let->var, if_then_else(alive(), let->value, constant(let->var.type(), 0))});
  }

  Stmt require_shared_operands(const Stmt& stmt) const {
    if (contains_expr(stmt, [&](const Expr& expr) { return uses_any(expr, lacking_); }) ||
        any_access(stmt, [&](const Access& access) {
          return access.reads && lacking_.contains(access.view.storage->id);
        }))
      throw CompileError(stmt.location(),
                         "all threads of a set take part in this statement, but those that have "
                         "returned lack a value that it uses; return after it");
    return stmt;
  }

  // In code that each thread runs by itself, a return clears the flag and skips the rest.
  Stmt retire(const Stmt& stmt) const {
    if (as_call(stmt, Op::ThreadReturn)) return set_alive(stmt, false);
    if (!calls(stmt, Op::ThreadReturn)) return stmt;
    if (stmt.as<Seq>()) {
      const Stmts stmts = statements(stmt);
      const auto rest = 1 + std::ranges::find_if(stmts, [](const Stmt& each) {
                          return calls(each, Op::ThreadReturn);
                        });
      return seq({seq(Stmts(stmts.begin(), rest - 1)), retire(rest[-1]),
                  when(alive(), retire(seq(Stmts(rest, stmts.end()))))});
    }
    return map_bodies(stmt, [&](const Stmt& body) {
      const Stmt leave = when(logical_not(alive()), perform(stmt.location(), Op::Break));
      return seq({retire(body), is_sequential_loop(stmt) ? leave : Stmt()});
    });
  }

  Stmt leave_together(const Stmt& at) const {
    Stmts stmts;
    const View any =
        allocate_temporary(stmts, "any_alive", Space::Shared, kInt32, {1}, at.location());
    const Exprs first = {int32(0)};
    return seq({seq(stmts), at.with(Store{any, first, int32(0)}),
                when(alive(), at.with(Store{any, first, int32(1)})),
                when(eq(load(any, first), 0), perform(at.location(), Op::ThreadReturn))});
  }

  const Uniformity& uniformity_;
  const Function& function_;
  const bool may_all_return_;
  View alive_;
  bool some_returned_ = false;
  IdSet lacking_;  // What only the threads that are alive have computed.
};

class KernelReturns {
 public:
  KernelReturns(const Stmt& kernel, Site& site) : uniformity_(kernel), function_(site.function()) {
    site.visit_inside(kernel, [&](const Stmt& stmt) {
      const Stmts owners(site.device_owners().begin(), site.device_owners().end());
      const Interval threads = site.analyzer().bounds(kernel.as<Kernel>()->thread_vars[0]);
      Event event{stmt, {static_cast<int>(threads.min), static_cast<int>(threads.max) + 1}, owners};
      event.owners.insert(event.owners.begin(), kernel);
      const bool is_update = !site.enclosing<Parallel>() && !diverges(event) &&
                             updates_common_element(stmt, uniformity_, function_);
      if (is_collective(stmt) || is_update) event.threads = site.thread_set();
      if (event.is_return() || is_collective(stmt) || is_update) events_.push_back(event);
    });
  }

  // `owner` is the kernel, a thread set, or something between them.
  Stmt defer_in(const Stmt& owner, ThreadRange threads) const {
    const auto* set = owner.as<ThreadSet>();
    if (set) threads = {set->first, set->first + set->count};
    const bool defers = (set || owner.as<Kernel>()) && must_defer(owner, threads);
    return map_bodies(owner, [&](const Stmt& body) {
      return defers
                 ? ReturnDeferrer(uniformity_, function_, may_all_return(owner, threads)).run(body)
                 : defer_in(body, threads);
    });
  }

 private:
  bool diverges(const Event& event) const {
    return std::ranges::any_of(event.owners,
                               [&](const Stmt& owner) { return uniformity_.diverges(owner); });
  }

  // The outermost thread set around the event, within `owner`; else null.
  static Stmt subset_of(const Event& event, const Stmt& owner) {
    const auto inside =
        std::ranges::find_if(event.owners, [&](const Stmt& each) { return each.same_as(owner); });
    const auto subset = std::find_if(inside + 1, event.owners.end(),
                                     [](const Stmt& each) { return each.as<ThreadSet>(); });
    return subset == event.owners.end() ? Stmt() : *subset;
  }

  bool misses(const Event& exit, const Event& work) const {
    const bool follows =
        &exit < &work ||
        std::ranges::any_of(
            exit.owners,
            [&](const Stmt& owner) { return is_sequential_loop(owner) && work.is_inside(owner); });
    return exit.is_return() && !work.is_return() && follows &&
           exit.threads.overlaps(work.threads) &&
           (diverges(exit) || !exit.threads.covers(work.threads));
  }

  bool must_defer(const Stmt& owner, ThreadRange threads) const {
    bool found = false;
    for (const Event& exit : events_) {
      if (!exit.is_return() || !exit.is_inside(owner)) continue;
      const Stmt exit_set = subset_of(exit, owner);
      for (const Event& work : events_) {
        if (!work.is_inside(owner) || !misses(exit, work) || (exit_set && work.is_inside(exit_set)))
          continue;
        if (work.threads != threads ||
            contains(exit_set, [](const Stmt& each) { return is_collective(each); }))
          throw CompileError(work.stmt.location(),
                             "all threads of a set take part in this statement, but some may have "
                             "returned in another set; return after it",
                             {{exit.stmt.location(), "they return here"}});
        found = true;
      }
    }
    return found;
  }

  bool may_all_return(const Stmt& owner, ThreadRange threads) const {
    const auto may_return = [&](int thread) {
      return std::ranges::any_of(events_, [&](const Event& event) {
        return event.is_return() && event.is_inside(owner) &&
               event.threads.covers({thread, thread + 1});
      });
    };
    return may_return(threads.first) && may_return(threads.end - 1);
  }

  const Uniformity uniformity_;
  const Function& function_;
  std::vector<Event> events_;  // In the order of the text.
};

}  // namespace

void defer_returns(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    if (!calls(kernel, Op::ThreadReturn)) return kernel;
    const int threads = kernel.as<Kernel>()->threads[0];
    return KernelReturns(kernel, site).defer_in(kernel, {0, threads});
  });
}

}  // namespace tirc::passes
