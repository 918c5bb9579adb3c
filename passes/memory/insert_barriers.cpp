#include <utility>

#include "passes/analysis/uniformity.h"
#include "passes/declarations.h"
#include "passes/memory/hazards.h"
#include "passes/memory/lockstep.h"
#include "passes/memory/number_barriers.h"

namespace tirc::passes {
namespace {

// The accesses that may have happened since the last barrier.
struct Pending {
  AccessSet accesses;
  AccessSet in_flight;  // Reads by wgmma, which last until a wait whatever barriers come between.

  bool operator==(const Pending&) const = default;
  void merge(Pending other) {
    accesses.merge(other.accesses);
    in_flight.merge(other.in_flight);
  }
};

struct OrderedLoop {
  Pending before, after;
  Stmt result;
};

bool synchronizes_by_hand(const Stmt& stmt) {
  return calls(stmt, [](const OpInfo& row) {
    return row.traits.mbarrier || row.op == Op::NamedBarrier || row.op == Op::NamedBarrierArrive;
  });
}

bool signals(const Stmt& stmt) {
  return as_call(stmt, Op::MbarrierArrive) || as_call(stmt, Op::NamedBarrier) ||
         as_call(stmt, Op::NamedBarrierArrive);
}

bool has_own_barrier(const Stmt& stmt) {
  bool found = as_call(stmt, Op::SyncThreads) != nullptr;
  if (!stmt.as<ThreadSet>())
    for_each_body(stmt, [&](const Stmt& body) { found = found || has_own_barrier(body); });
  return found;
}

// All threads must reach a barrier, so they go through the control flow around one together. The
// barriers in two arms of a branch may stand for each other, though.
bool runs_in_step(const Stmt& stmt) {
  return !(stmt.as<If>() && !is_empty(stmt.as<If>()->else_body)) && has_own_barrier(stmt);
}

// Whether this is a branch through whose control flow all threads could go together.
bool can_split(const Stmt& stmt) {
  return stmt.as<If>() && !synchronizes_by_hand(stmt) && !can_leave(stmt) &&
         !contains_a<While>(stmt) && !calls(stmt, Op::SyncThreads);
}

class BarrierInserter {
 public:
  BarrierInserter(const Stmt& kernel, Site& site, Diagnostics& diagnostics)
      : hazards_(kernel, site), uniformity_(kernel), diagnostics_(diagnostics) {
    site.visit_inside(kernel, [&](const Stmt& stmt) {
      if (stmt.as<For>() && !site.enclosing<Parallel>() && uniformity_.diverges(stmt))
        lockstep_[stmt.identity()] = in_lockstep(stmt, uniformity_, site.analyzer());
    });
    // Copies that arrive by themselves leave their thread no moment to fence them.
    fences_after_waits_ = calls(kernel, Op::CpAsyncArrive) &&
                          hazards_.need_proxy_fence(hazards_.all_accesses(kernel));
  }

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
        for (group_end = index; group_end < stmts.size() && can_run_beside(stmts[group_end]);)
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

  Stmt barrier(const Location& location, Pending& pending) const {
    const bool fence = hazards_.need_proxy_fence(std::exchange(pending.accesses, {}));
    return seq({fence ? perform(location, Op::FenceProxyAsync) : Stmt(),
                perform(location, Op::SyncThreads)});
  }

  Stmt barrier_before(const AccessSet& accesses, const Location& location, Pending& pending) const {
    return hazards_.conflict(pending.accesses, accesses) ? barrier(location, pending) : Stmt();
  }

  Stmt order_statement(const Stmt& stmt, Pending& pending) {
    if (as_call(stmt, Op::SyncThreads)) return barrier(stmt.location(), pending);
    if (const Call* wait = as_call(stmt, Op::WgmmaWait)) {
      pending.accesses.insert(pending.in_flight.begin(), pending.in_flight.end());
      if (is_int(wait->args[0], 0)) pending.in_flight.clear();
    }
    pending.accesses.merge(hazards_.completed_by(stmt));
    // The thread that it releases may hand what this one wrote to the async proxy.
    if (signals(stmt) && hazards_.need_fence_for_others(pending.accesses))
      return seq({perform(stmt.location(), Op::FenceProxyAsync), stmt});
    if (fences_after_waits_ && as_call(stmt, Op::MbarrierWait))
      return seq({stmt, perform(stmt.location(), Op::FenceProxyAsync)});
    if (as_call(stmt, Op::Break) || as_call(stmt, Op::Continue)) {
      const Stmt before =
          as_call(stmt, Op::Continue) ? barrier_before(retest_, stmt.location(), pending) : Stmt();
      escaped_.merge(pending);
      return seq({before, stmt});
    }
    if (stmt.as<ThreadSet>()) return order_thread_set(stmt, pending);
    if (!uniformity_.diverges(stmt) || runs_in_step(stmt)) {
      if (stmt.as<If>()) return order_branch(stmt, pending);
      if (is_sequential_loop(stmt)) return recall_or_order_loop(stmt, pending);
    } else if (needs_split(stmt)) {
      return order_divergent_branch(stmt, pending);
    } else if (const Storage tile = unordered_exchange(stmt)) {
      const Stmt even = lockstep_[stmt.identity()];
      if (even && !uniformity_.diverges(even) && can_split(even.as<For>()->body))
        return recall_or_order_loop(even, pending);

      diagnostics_.warning(stmt.location(),
                           fmt::format("threads may part here, so no barrier orders their "
                                       "accesses to '{}' inside; none may read what another writes",
                                       tile->name));
    }
    AccessSet accesses = hazards_.all_accesses(stmt);
    const Stmt before = barrier_before(accesses, stmt.location(), pending);
    if (stmt.as<Gemm>()) pending.in_flight.merge(hazards_.read_by_async_proxy(accesses));
    pending.accesses.merge(accesses);
    return seq({before, stmt});
  }

  Stmt order_thread_set(const Stmt& stmt, Pending& pending) {
    const Stmt before = barrier_before(hazards_.all_accesses(stmt), stmt.location(), pending);
    Pending inside;
    const Stmt result = map_bodies(stmt, [&](const Stmt& body) { return order(body, inside); });
    // Its barriers held back only its own threads.
    pending.accesses.merge(hazards_.all_accesses(stmt));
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
    pending.accesses.insert(test.begin(), test.end());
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

  // A shared tile through which threads may pass values here, with no means of the author's own.
  Storage unordered_exchange(const Stmt& stmt) const {
    if (can_split(stmt) || synchronizes_by_hand(stmt) || calls(stmt, Op::SyncThreads) ||
        calls(stmt, Op::SyncWarp))
      return nullptr;
    return hazards_.exchanged(hazards_.all_accesses(stmt));
  }

  // Whether a branch that only some threads take needs a barrier inside it.
  bool needs_split(const Stmt& stmt) {
    if (!can_split(stmt) || hazards_.all_accesses(stmt).empty()) return false;
    // Asking again at each level of a nest would take exponential time.
    if (const auto known = splits_.find(stmt.identity()); known != splits_.end())
      return known->second;
    bool needed = false;
    for_each_body(stmt, [&](const Stmt& body) {
      Pending inside;
      needed = needed || calls(order(body, inside), Op::SyncThreads);
    });
    return splits_[stmt.identity()] = needed;
  }

  // All threads go through the branch's control flow and barriers; only the rest is conditional.
  Stmt order_divergent_branch(const Stmt& stmt, Pending& pending) {
    const If& branch = *stmt.as<If>();
    const Var taken("taken", kBool);
    uniformity_.forget(stmt);
    ordered_loops_.clear();
    Stmts result = {barrier_before(hazards_.own_accesses(stmt), stmt.location(), pending),
                    stmt.with(Let{taken, branch.condition})};
    pending.accesses.merge(hazards_.own_accesses(stmt));
    result.push_back(predicate(order(branch.then_body, pending), taken));
    if (branch.else_body)
      result.push_back(predicate(order(branch.else_body, pending), logical_not(taken)));
    return refresh_definitions(seq(result));
  }

  static Stmt predicate(const Stmt& stmt, const Expr& condition) {
    if (const auto* let = stmt.as<Let>())
      return stmt.with(
          Let{let->var, if_then_else(condition, let->value, constant(let->var.type(), 0))});
    if (stmt.as<Allocate>() || as_call(stmt, Op::SyncThreads) || as_call(stmt, Op::FenceProxyAsync))
      return stmt;
    if (!stmt.as<Seq>() && !calls(stmt, Op::SyncThreads)) return when(condition, stmt);
    return map_bodies(stmt, [&](const Stmt& body) { return predicate(body, condition); });
  }

  Hazards hazards_;
  Uniformity uniformity_;
  Diagnostics& diagnostics_;
  std::unordered_map<const void*, Stmt> lockstep_;

  std::unordered_map<const void*, std::vector<OrderedLoop>> ordered_loops_;
  std::unordered_map<const void*, bool> splits_;
  bool fences_after_waits_;
  Pending escaped_;   // At the breaks and continues of the current loop.
  AccessSet retest_;  // What its condition reads before each further iteration.
};

}  // namespace

void insert_barriers(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    BarrierInserter inserter(kernel, site, context.diagnostics);
    Pending pending;
    return number_barriers(
        map_bodies(kernel, [&](const Stmt& body) { return inserter.order(body, pending); }), site);
  });
}

}  // namespace tirc::passes
