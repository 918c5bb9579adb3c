// A barrier cannot stand where only some threads come. So where threads pass values to each other
// under divergent control flow, all of them go through that control flow, and only the statements
// in it are conditional. Barrier insertion then finds uniform code.
//
//   for s in range(n[t]):               for s in range(MOST):
//       S[t] = s                ->          live = s < n[t]
//       x += S[63 - t]                      if not named_barrier_any(live): break
//                                           if live: S[t] = s
//                                           if live: x += S[63 - t]
//
// `break` and `continue` clear such a flag. A loop with a small bound on its trips needs no vote.
#include "passes/memory/lockstep.h"

#include <algorithm>
#include <utility>

#include "passes/analysis/effects.h"
#include "passes/memory/hazards.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

// A looser bound would have the threads idle through too many iterations.
constexpr int64_t kLargestBound = 1 << 12;

// Bounds on a value over all threads, which are themselves the same in each.
struct Extremes {
  Expr least, most;
};

std::optional<Extremes> extremes(const Expr& expr, const Uniformity& uniformity,
                                 Analyzer& analyzer) {
  if (uniformity.is_uniform(expr)) return Extremes{expr, expr};
  const auto* called = expr.as<Call>();
  const Op op = called ? called->op : Op::Cast;
  const bool scales =
      (op == Op::Mul || op == Op::FloorDiv || op == Op::Div) && as_int(called->args[1]) > 0;
  const bool is_exact = expr.type() == kInt32 || expr.type() == kInt64;
  if (is_exact && (scales || op == Op::Add || op == Op::Sub || op == Op::Min || op == Op::Max)) {
    const auto a = extremes(called->args[0], uniformity, analyzer);
    auto b = extremes(called->args[1], uniformity, analyzer);
    if (b && op == Op::Sub) std::swap(b->least, b->most);
    if (a && b) return Extremes{call(op, {a->least, b->least}), call(op, {a->most, b->most})};
  }
  const Interval range = analyzer.bounds(expr);
  if (range.min < -kLargestBound || range.max > kLargestBound) return std::nullopt;
  return Extremes{constant(expr.type(), range.min), constant(expr.type(), range.max)};
}

int count_barriers(const Stmt& stmt, int threads) {
  int count = is_barrier_of(stmt, threads);
  if (!stmt.as<ThreadSet>())
    for_each_body(stmt, [&](const Stmt& body) { count += count_barriers(body, threads); });
  return count;
}

bool has_barrier(const Stmt& stmt, int threads) { return count_barriers(stmt, threads) > 0; }

bool is_definition(const Stmt& stmt) { return stmt.as<Allocate>() || stmt.as<MakeTensorMap>(); }

// Finds whether barrier insertion would put a barrier inside a statement, were it uniform.
class BarrierNeeds {
 public:
  BarrierNeeds(const Hazards& hazards, const Uniformity& uniformity)
      : hazards_(hazards), uniformity_(uniformity) {}

  bool inside(const Stmt& stmt, int threads, Evidence evidence) {
    return summarize(stmt, threads, evidence).needs_barrier;
  }

 private:
  struct Summary {
    AccessSet first;      // May come before its first barrier.
    AccessSet last;       // May come after its last.
    bool is_open = true;  // May have no barrier at all.
    bool needs_barrier = false;
  };

  void append(Summary& summary, const Summary& next, Evidence evidence) const {
    summary.needs_barrier = summary.needs_barrier || next.needs_barrier ||
                            hazards_.conflict(summary.last, next.first, evidence);
    if (summary.is_open) summary.first.merge(next.first);
    if (!next.is_open) summary.last = {};
    summary.last.merge(next.last);
    summary.is_open &= next.is_open;
  }

  Summary summarize(const Stmt& stmt, int threads, Evidence evidence) {
    Summary summary;
    if (stmt.as<Seq>()) {
      bool may_have_left = false;
      for (const Stmt& each : statements(stmt)) {
        Summary next = summarize(each, threads, evidence);
        // Those who left may have missed the barrier.
        next.is_open |= may_have_left;
        append(summary, next, evidence);
        may_have_left |= can_leave(each) && calls(each, Op::Continue);
      }
    } else if (stmt.as<If>() || stmt.as<ThreadSet>() || is_sequential_loop(stmt)) {
      const std::tuple key(stmt.identity(), threads, evidence);
      if (!known_.contains(key)) known_[key] = summarize_owner(stmt, threads, evidence);
      summary = known_[key];
    } else {
      summary.first = summary.last = hazards_.all_accesses(stmt);
      summary.last.merge(hazards_.completed_in(stmt));
      const bool is_authors_own =
          evidence == Evidence::Exchange &&
          calls(stmt, [](const OpInfo& row) { return row.traits.acquires != SyncScope::None; });
      summary.is_open = !is_barrier_of(stmt, threads) && !is_authors_own;
    }
    return summary;
  }

  Summary summarize_owner(const Stmt& stmt, int threads, Evidence evidence) {
    const auto* set = stmt.as<ThreadSet>();
    const bool repeats = is_sequential_loop(stmt);
    // Lockstep is dearer in a loop than one more barrier is.
    if (evidence == Evidence::Possible && repeats && uniformity_.diverges(stmt) &&
        !has_barrier(stmt, threads))
      evidence = Evidence::Plausible;
    Summary bodies{.is_open = !stmt.as<If>() || !stmt.as<If>()->else_body};
    for_each_body(stmt, [&](const Stmt& body) {
      const Summary each = summarize(body, set ? set->count : threads, evidence);
      bodies.first.merge(set ? hazards_.all_accesses(body) : each.first);
      bodies.last.merge(set || can_leave(body) ? hazards_.all_accesses(body) : each.last);
      bodies.is_open |= each.is_open;
      bodies.needs_barrier |= each.needs_barrier;
      if (!repeats) return;
      AccessSet next = stmt.as<While>() ? hazards_.own_accesses(stmt) : AccessSet();
      next.merge(each.first);
      bodies.needs_barrier |= hazards_.conflict(each.last, next, evidence);
    });
    Summary summary{hazards_.own_accesses(stmt), hazards_.own_accesses(stmt)};
    append(summary, bodies, evidence);
    return summary;
  }

  const Hazards& hazards_;
  const Uniformity& uniformity_;
  std::map<std::tuple<const void*, int, Evidence>, Summary> known_;
};

class Lockstep {
 public:
  Lockstep(const Stmt& kernel, Site& site)
      : function_(site.function()),
        thread_(kernel.as<Kernel>()->thread_vars[0]),
        threads_(kernel.as<Kernel>()->threads[0]),
        uniformity_(kernel),
        hazards_(kernel, uniformity_, site),
        needs_(hazards_, uniformity_) {
    site.visit_inside(kernel, [&](const Stmt& stmt) {
      const auto* loop = stmt.as<For>();
      if (!loop || site.enclosing<Parallel>() || !is_pure(loop->extent)) return;
      const std::optional<Extremes> trips = extremes(loop->extent, uniformity_, site.analyzer());
      // One node may stand in two places, under different facts.
      const auto [entry, is_new] = most_trips_.try_emplace(stmt.identity());
      entry->second = trips && is_new ? trips->most : Expr();
    });
  }

  // For a statement that the whole set reaches.
  Stmt run(const Stmt& stmt) {
    if (stmt.as<Parallel>()) return stmt;
    if (!uniformity_.diverges(stmt) || runs_in_step(stmt, uniformity_, threads_))
      return in_bodies(stmt, [&](const Stmt& body) { return run(body); });
    if (waits_for_others(stmt)) return refuse_exchange(stmt);
    if (!needs_.inside(stmt, threads_, Evidence::Possible)) return stmt;
    uniformity_.forget(stmt);
    return converge(stmt, boolean(true));
  }

 private:
  // Whether this thread still runs the current loop, and its current iteration.
  struct LoopFlags {
    View going, live;
  };

  Stmt in_bodies(const Stmt& stmt, FunctionRef<Stmt(const Stmt&)> change) {
    if (stmt.as<Seq>()) {
      Stmts stmts = statements(stmt);
      for (Stmt& each : stmts) each = change(each);
      return seq(stmts);
    }
    const int outer = threads_;
    if (const auto* set = stmt.as<ThreadSet>()) threads_ = set->count;
    Stmt result = map_bodies(stmt, change);
    threads_ = outer;
    return result;
  }

  // The thread that it waits for might be held up at a barrier of ours.
  bool waits_for_others(const Stmt& stmt) const {
    const Stmt rest = rewrite(
        stmt, [&](const Stmt& each) { return is_barrier_of(each, threads_) ? seq({}) : each; });
    return synchronizes_by_hand(rest) || contains(rest, [&](const Stmt& each) {
             return each.as<While>() &&
                    effects_of(each, function_).acquires > SyncScope::ThreadSet &&
                    calls(each, [](const OpInfo& row) { return row.traits.atomic; });
           });
  }

  Stmt refuse_exchange(const Stmt& stmt) {
    if (needs_.inside(stmt, threads_, Evidence::Exchange))
      throw CompileError(stmt.location(),
                         "threads part here and wait for each other by hand, so no barrier can be "
                         "added where one reads what another writes; put T.sync_warp() or a "
                         "numbered T.sync_threads between those accesses");
    return stmt;
  }

  // The statement's effect in the threads where `active` holds, as code that all of them run.
  Stmt converge(const Stmt& stmt, const Expr& active) {
    if (is_definition(stmt) || is_barrier_of(stmt, threads_)) return stmt;
    if (const auto* let = stmt.as<Let>())
      return stmt.with(Let{let->var, value_where(active, let->value)});
    if (as_call(stmt, Op::Continue))
      return when(active, set_flag(stmt, flags_.live, boolean(false)));
    if (as_call(stmt, Op::Break))
      return when(active, seq({set_flag(stmt, flags_.going, boolean(false)),
                               set_flag(stmt, flags_.live, boolean(false))}));
    const bool is_entered = stmt.as<Seq>() || calls(stmt, Op::SyncThreads) ||
                            has_barrier(stmt, threads_) ||
                            (!is_sequential_loop(stmt) && can_leave(stmt)) ||
                            needs_.inside(stmt, threads_, Evidence::Possible);
    if (is_entered && stmt.as<If>()) return converge_branch(stmt, active);
    if (is_entered && is_sequential_loop(stmt)) return converge_loop(stmt, active);
    if (!is_entered || !(stmt.as<Seq>() || stmt.as<ThreadSet>())) return when(active, stmt);
    return in_bodies(stmt, [&](const Stmt& body) { return converge(body, active); });
  }

  Stmt converge_branch(const Stmt& stmt, const Expr& active) {
    const If& branch = *stmt.as<If>();
    const Stmt otherwise = branch.else_body ? branch.else_body : seq({});
    Stmts result;
    // A pure condition stays in sight of the analyses.
    const Expr taken = is_pure(branch.condition)
                           ? branch.condition
                           : name(result, stmt, "taken", value_where(active, branch.condition));
    const Expr in_then = logical_and(active, taken),
               in_else = logical_and(active, logical_not(taken));
    const Stmt first = refresh_definitions(converge(branch.then_body, in_then)),
               second = refresh_definitions(converge(otherwise, in_else));
    const bool first_meets = has_barrier(branch.then_body, threads_),
               second_meets = has_barrier(otherwise, threads_);
    if (first_meets && second_meets)
      if (const Stmt both = side_by_side(first, second)) return seq({seq(result), both});
    const Expr any_first = first_meets ? vote(result, stmt, in_then) : boolean(true),
               any_second = second_meets ? vote(result, stmt, in_else) : boolean(true);
    if (first_meets && second_meets)
      result.push_back(require_agreement(stmt, any_first, any_second));
    return seq({seq(result), when(any_first, first), when(any_second, second)});
  }

  // The barriers of two arms stand for each other. Null unless they plainly pair up.
  Stmt side_by_side(const Stmt& first, const Stmt& second) const {
    const auto is_barrier = [&](const Stmt& each) { return is_barrier_of(each, threads_); };
    const Stmts ours = statements(first), theirs = statements(second);
    const int count = count_barriers(first, threads_);
    if (count != count_barriers(second, threads_) ||
        count != std::ranges::count_if(ours, is_barrier) ||
        count != std::ranges::count_if(theirs, is_barrier))
      return {};
    Stmts result;
    auto next = theirs.begin();
    for (const Stmt& each : ours) {
      if (is_barrier(each)) {
        const auto partner = std::find_if(next, theirs.end(), is_barrier);
        // A vote is no barrier of the author's, and has a result.
        if (each.as<Let>() || partner->as<Let>()) return {};
        result.insert(result.end(), next, partner);
        next = partner + 1;
      }
      result.push_back(each);
    }
    result.insert(result.end(), next, theirs.end());
    return seq(result);
  }

  Stmt require_agreement(const Stmt& stmt, const Expr& any_first, const Expr& any_second) const {
    const Expr& condition = stmt.as<If>()->condition;
    if (uses(condition, thread_) && Evaluator::prepare(condition, {thread_}))
      throw CompileError(stmt.location(),
                         "threads part here, and the barriers in the two arms do not pair up; move "
                         "them out of the branch, or let it pick one range of whole warps");
    return stmt.with(Assert{logical_not(logical_and(any_first, any_second)),
                            "threads differ on a branch whose barriers do not pair up"});
  }

  Stmt converge_loop(const Stmt& stmt, const Expr& active) {
    const auto* counted = stmt.as<For>();
    const Stmt& body = counted ? counted->body : stmt.as<While>()->body;
    Stmts before, step;
    Expr most = most_trips_[stmt.identity()], goes_on;
    if (most && !uniformity_.is_uniform(most)) most = {};
    if (!counted)
      goes_on = stmt.as<While>()->condition;
    else if (most && equal(most, counted->extent))
      goes_on = boolean(true);
    else if (most)
      goes_on = lt(counted->var, counted->extent);
    else
      goes_on = lt(counted->var, name(before, stmt, "trips", value_where(active, counted->extent)));

    Expr live = logical_and(active, goes_on);
    const LoopFlags outer = flags_;
    if (!counted || can_leave(body)) {
      flags_.going = allocate_temporary(before, "going", Space::Local, kBool, {1}, stmt.location());
      before.push_back(set_flag(stmt, flags_.going, active));
      flags_.live = allocate_temporary(step, "live", Space::Local, kBool, {1}, stmt.location());
      const Expr going = load(flags_.going, {int32(0)});
      step.push_back(set_flag(stmt, flags_.going, logical_and(going, goes_on)));
      step.push_back(set_flag(stmt, flags_.live, going));
      live = load(flags_.live, {int32(0)});
    }
    if (!most || calls(body, Op::Break)) {
      const Expr any = vote(step, stmt, live);
      step.push_back(when(logical_not(any), perform(stmt.location(), Op::Break)));
    }
    step.push_back(converge(body, live));
    flags_ = outer;
    if (!counted) return seq({seq(before), stmt.with(While{boolean(true), seq(step)})});
    const Type type = counted->var.type();
    const int64_t largest = (uint64_t{1} << (std::min(type.bits() - type.is_signed(), 62))) - 1;
    const ForKind kind =
        most && counted->loop_kind != ForKind::Serial ? ForKind::Unrolled : ForKind::Serial;
    return seq({seq(before), stmt.with(For{counted->var, most ? most : constant(type, largest),
                                           seq(step), kind})});
  }

  static Expr value_where(const Expr& active, const Expr& value) {
    return is_int(active, 1) ? value : if_then_else(active, value, constant(value.type(), 0));
  }

  static Expr name(Stmts& stmts, const Stmt& at, const char* text, const Expr& value) {
    Var var(text, value.type());
    stmts.push_back(at.with(Let{var, value}));
    return var;
  }

  static Stmt set_flag(const Stmt& at, const View& flag, const Expr& value) {
    return at.with(Store{flag, {int32(0)}, value});
  }

  // The barrier gets its number later.
  Expr vote(Stmts& stmts, const Stmt& at, const Expr& value) const {
    return name(stmts, at, "any", call(Op::NamedBarrierAny, {int32(0), int32(threads_), value}));
  }

  const Function& function_;
  const Var thread_;
  int threads_;  // Of the current set.
  Uniformity uniformity_;
  const Hazards hazards_;
  BarrierNeeds needs_;
  std::unordered_map<const void*, Expr> most_trips_;
  LoopFlags flags_;
};

}  // namespace

bool is_barrier_of(const Stmt& stmt, int threads) {
  const Call* named = as_call(stmt, Op::NamedBarrier);
  return as_call(stmt, Op::SyncThreads) || (named && is_int(named->args[1], threads)) ||
         (stmt.as<Let>() && as_call(stmt.as<Let>()->value, Op::NamedBarrierAny));
}

bool synchronizes_by_hand(const Stmt& stmt) {
  const auto arrives = [](const Stmt& each) { return each.as<Gemm>() && each.as<Gemm>()->barrier; };
  return contains(stmt, arrives) || calls(stmt, [](const OpInfo& row) {
           const OpTraits& traits = row.traits;
           return row.op != Op::NamedBarrierAny &&
                  (traits.mbarrier || traits.acquires == SyncScope::Block ||
                   traits.releases == SyncScope::Block);
         });
}

// The barriers in two arms may stand for each other, and a thread that leaves an iteration early
// may have passed all of them. Lockstep is no remedy where threads also wait by hand.
bool runs_in_step(const Stmt& stmt, const Uniformity& uniformity, int threads) {
  const auto* branch = stmt.as<If>();
  if (!has_barrier(stmt, threads)) return false;
  return branch ? is_empty(branch->else_body)
                : !uniformity.is_left_divergently(stmt) || synchronizes_by_hand(stmt);
}

Stmt run_in_lockstep(const Stmt& kernel, Site& site) { return Lockstep(kernel, site).run(kernel); }

}  // namespace tirc::passes
