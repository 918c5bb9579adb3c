// Puts a barrier of the current thread set between accesses that different threads may make to the
// same bytes. The walk carries the accesses that are pending since the last barrier, and adds one
// as late as it can.
//
//   S[t] = A[t]                 S[t] = A[t]
//   x = S[t]            ->      x = S[t]
//   y = S[127 - t]              sync_threads()
//                               y = S[127 - t]
//
// Divergent code that needs a barrier inside has been put in lockstep first, so what is still
// divergent counts as one statement. Proxy fences and the barriers' numbers come last.
#include <utility>

#include "passes/analysis/uniformity.h"
#include "passes/memory/hazards.h"
#include "passes/memory/lockstep.h"
#include "passes/memory/number_barriers.h"
#include "passes/memory/proxy_fences.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// The accesses that may have happened since the last barrier.
struct Pending {
  AccessSet accesses;
  AccessSet in_flight;  // Reads by wgmma, which last until a wait whatever barriers come between.

  bool operator==(const Pending&) const = default;
  void merge(const Pending& other) {
    accesses.merge(other.accesses);
    in_flight.merge(other.in_flight);
  }
};

struct OrderedLoop {
  Pending before, after;
  Stmt result;
};

class BarrierInserter {
 public:
  BarrierInserter(const Stmt& kernel, Site& site)
      : uniformity_(kernel),
        hazards_(kernel, uniformity_, site),
        block_threads_(kernel.as<Kernel>()->threads[0]),
        threads_(block_threads_) {}

  Stmt order(const Stmt& body, Pending& pending) {
    Stmts result;
    // Thread sets that talk through their own barriers run side by side: one between them would
    // hang.
    Pending beside;
    const Stmts stmts = statements(body);
    size_t group_end = 0;
    for (size_t index = 0; index < stmts.size(); ++index) {
      const Stmt& stmt = stmts[index];
      if (index >= group_end && stmt.as<ThreadSet>() && synchronizes_by_hand(stmt)) {
        AccessSet group;
        for (group_end = index;
             group_end < stmts.size() &&
             (can_run_beside(stmts[group_end]) || is_bystander(stmts, group_end, group));)
          group.merge(hazards_.all_accesses(stmts[group_end++]));
        result.push_back(barrier_before(group, stmt.location(), pending));
      }
      if (index < group_end) {
        Pending own = pending;
        result.push_back(order_statement(stmt, own));
        beside.merge(own);
        continue;
      }
      pending.merge(std::exchange(beside, {}));
      result.push_back(order_statement(stmt, pending));
    }
    pending.merge(beside);
    return seq(result);
  }

 private:
  bool can_run_beside(const Stmt& stmt) const {
    if (stmt.as<ThreadSet>()) return synchronizes_by_hand(stmt);
    const bool is_plain = stmt.as<Let>() || stmt.as<Allocate>() || stmt.as<Store>();
    return is_plain && hazards_.all_accesses(stmt).empty();
  }

  // A set with no barriers of its own, which needs none against its neighbours either.
  bool is_bystander(const Stmts& stmts, size_t index, const AccessSet& earlier) const {
    if (!stmts[index].as<ThreadSet>()) return false;
    const AccessSet own = hazards_.all_accesses(stmts[index]);
    AccessSet later;
    for (++index;
         index < stmts.size() && (stmts[index].as<ThreadSet>() || can_run_beside(stmts[index]));
         ++index)
      later.merge(hazards_.all_accesses(stmts[index]));
    return !hazards_.conflict(earlier, own) && !hazards_.conflict(own, later);
  }

  Stmt barrier_before(const AccessSet& accesses, const Location& location, Pending& pending) const {
    if (!hazards_.conflict(pending.accesses, accesses)) return {};
    pending.accesses = {};
    return perform(location, Op::SyncThreads);
  }

  Stmt order_statement(const Stmt& stmt, Pending& pending) {
    if (is_barrier_of(stmt, block_threads_)) {
      pending.accesses = {};
      return stmt;
    }
    if (const Call* wait = as_call(stmt, Op::WgmmaWait)) {
      pending.accesses.merge(pending.in_flight);
      if (is_int(wait->args[0], 0)) pending.in_flight = {};
    }
    if (as_call(stmt, Op::Break) || as_call(stmt, Op::Continue)) {
      const Stmt before =
          as_call(stmt, Op::Continue) ? barrier_before(retest_, stmt.location(), pending) : Stmt();
      escaped_.merge(pending);
      return seq({before, stmt});
    }
    if (stmt.as<ThreadSet>()) return order_thread_set(stmt, pending);
    if (!uniformity_.diverges(stmt) || runs_in_step(stmt, uniformity_, threads_)) {
      if (stmt.as<If>()) return order_branch(stmt, pending);
      if (is_sequential_loop(stmt)) return recall_or_order_loop(stmt, pending);
    }
    const AccessSet accesses = hazards_.all_accesses(stmt);
    const Stmt before = barrier_before(accesses, stmt.location(), pending);
    if (stmt.as<Gemm>()) pending.in_flight.merge(hazards_.read_by_async_proxy(accesses));
    pending.accesses.merge(accesses);
    pending.accesses.merge(hazards_.completed_in(stmt));
    return seq({before, stmt});
  }

  Stmt order_thread_set(const Stmt& stmt, Pending& pending) {
    const Stmt before = barrier_before(hazards_.all_accesses(stmt), stmt.location(), pending);
    Pending inside;
    const int outer = std::exchange(threads_, stmt.as<ThreadSet>()->count);
    const Stmt result = map_bodies(stmt, [&](const Stmt& body) { return order(body, inside); });
    threads_ = outer;
    // Its barriers held back only its own threads.
    pending.accesses.merge(hazards_.all_accesses(stmt));
    pending.accesses.merge(inside.accesses);
    return seq({before, result});
  }

  Stmt order_branch(const Stmt& stmt, Pending& pending) {
    If branch = *stmt.as<If>();
    const Stmt before = barrier_before(hazards_.own_accesses(stmt), stmt.location(), pending);
    pending.accesses.merge(hazards_.own_accesses(stmt));
    Pending otherwise = pending;
    branch.then_body = order(branch.then_body, pending);
    if (branch.else_body) branch.else_body = order(branch.else_body, otherwise);
    pending.merge(otherwise);
    return seq({before, stmt.with(branch)});
  }

  // A loop goes over its body until nothing changes, so a nest would take exponential time.
  Stmt recall_or_order_loop(const Stmt& stmt, Pending& pending) {
    for (const OrderedLoop& known : ordered_loops_[stmt.identity()]) {
      if (known.before != pending) continue;
      pending = known.after;
      return known.result;
    }
    const Pending before = pending;
    Stmt result = order_loop(stmt, pending);
    ordered_loops_[stmt.identity()].push_back({before, pending, result});
    return result;
  }

  Stmt order_loop(const Stmt& stmt, Pending& pending) {
    // One barrier here is cheaper than one in every iteration.
    const Stmt before = barrier_before(hazards_.all_accesses(stmt), stmt.location(), pending);
    const AccessSet test = hazards_.own_accesses(stmt);
    pending.accesses.merge(test);
    const Pending outer_escaped = std::exchange(escaped_, {});
    const AccessSet outer_retest = std::exchange(retest_, stmt.as<While>() ? test : AccessSet());
    Stmt result;
    for (bool settled = false; !settled;) {
      Pending around = pending;
      result = map_bodies(stmt, [&](const Stmt& body) {
        const Stmt ordered = order(body, around);
        return seq({ordered, barrier_before(retest_, stmt.location(), around)});
      });
      around.merge(escaped_);
      around.merge(pending);
      settled = around == pending;
      pending = around;
    }
    escaped_ = outer_escaped;
    retest_ = outer_retest;
    return seq({before, result});
  }

  const Uniformity uniformity_;
  const Hazards hazards_;
  const int block_threads_;
  int threads_;  // Of the current set.
  std::unordered_map<const void*, std::vector<OrderedLoop>> ordered_loops_;
  Pending escaped_;   // At the breaks and continues of the current loop.
  AccessSet retest_;  // What its condition reads before each further iteration.
};

}  // namespace

void insert_barriers(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& original, Site& site) {
    const Stmt kernel = run_in_lockstep(original, site);
    BarrierInserter inserter(kernel, site);
    Pending pending;
    const Stmt ordered =
        map_bodies(kernel, [&](const Stmt& body) { return inserter.order(body, pending); });
    return number_barriers(insert_proxy_fences(ordered, site), site);
  });
}

}  // namespace tirc::passes
