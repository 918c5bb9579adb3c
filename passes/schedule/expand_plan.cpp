// A loop with late steps has three kinds of trip. Where its variable counts them, the first and the
// last are peeled. Under a condition, or where the loop may end early, a flag tells them apart.
//
//   if 0 < n:                            started = False
//       first(0)                         for k in range(n):
//       for k in range(n - 1):               if Mask[k]:
//           steady(k + 1, late=k)                steady() if started else first()
//       last(late=n - 1)                         started = True
//                                        if started: last()
#include "passes/schedule/expand_plan.h"

#include <algorithm>

#include "passes/analysis/fetches.h"

namespace tirc::passes {
namespace {

using enum Action::Kind;

// Barrier 1 + w is warpgroup w's: it waits there, and the one before it arrives.
Stmt ping_pong_barrier(Op op, const Expr& warpgroup, const Consumers& consumers,
                       const Location& location) {
  return perform(location, op, {1 + warpgroup % consumers.warpgroups, int32(2 * kWarpgroupSize)});
}

class TripWriter {
 public:
  TripWriter(const StepGraph& graph, const Plan& plan, const Consumers& consumers)
      : graph_(graph), plan_(plan), consumers_(consumers) {
    for (const Step& step : graph.steps) stmts_.push_back(step.stmt);
  }

  // Takes out the allocations that outlast a trip, for the caller to place.
  Stmt take_allocations() {
    Stmts taken;
    for (Stmt& stmt : stmts_) {
      const auto* allocate = stmt.as<Allocate>();
      if (!allocate || std::ranges::none_of(plan_.order, [&](int step) {
            return plan_.late[step] && touches(graph_.steps[step].stmt, allocate->storage);
          }))
        continue;
      taken.push_back(stmt);
      stmt = seq({});
    }
    return seq(taken);
  }

  // The substitutions give the loop's variable, for the early steps and for the late ones.
  Stmt write(Trip trip, const Substitution& early = {}, Substitution late = {}) const {
    Stmts result;
    if (trip != Trip::First) result.push_back(define_again(late));
    const std::vector<Action> actions = actions_of(graph_, plan_, trip);
    std::vector<int> in_flight;
    bool holds_tensor_cores = false;
    for (auto action = actions.begin(); action != actions.end(); ++action) {
      const int index = action->index;
      const bool issues = action->kind == Run && graph_.steps[index].kind == Step::Kind::Wgmma;
      const bool is_bookkeeping =
          action->kind == Acquire ||
          (action->kind == Run && graph_.steps[index].kind == Step::Kind::Definition);
      if (plan_.ping_pong && trip == Trip::Steady && issues != holds_tensor_cores &&
          !is_bookkeeping) {
        const Expr warpgroup = consumers_.thread / kWarpgroupSize;
        holds_tensor_cores = issues;
        result.push_back(
            issues
                ? ping_pong_barrier(Op::NamedBarrier, warpgroup, consumers_, location())
                : ping_pong_barrier(Op::NamedBarrierArrive, warpgroup + 1, consumers_, location()));
      }
      if (action->kind == Acquire) {
        result.push_back(acquire(*graph_.rings[index].feed));
      } else if (action->kind == Run) {
        const Stmt stmt = with_versions(stmts_[index], stages_for(index));
        const Substitution& values = plan_.late[index] ? late : early;
        result.push_back(values.empty() ? stmt : substitute(stmt, values));
        if (issues) in_flight.push_back(index);
      } else if (plan_.carries_gemms) {
        continue;
      } else if (action->kind == Release) {
        result.push_back(release(graph_.rings[index]));
      } else if (action + 1 == actions.end() || action[1].kind != Finish) {
        result.push_back(wait_through(index, in_flight));
      }
    }
    for (const RingUse& ring : graph_.rings)
      if (timing_of(ring, plan_).spans_trips() && trip != Trip::Last)
        result.push_back(ring.feed->ring.advance());
    return seq(result);
  }

  // Once only this trip's GEMMs are in flight, the stages of the trip before are free.
  Stmt end_carrying_trip(const Expr& follows_another) const {
    Stmts stmts = {perform(location(), Op::WgmmaWait, {int32(std::ssize(gemms()))}),
                   when(follows_another, release_previous_stages())};
    for (const RingUse& ring : graph_.rings) stmts.push_back(ring.feed->ring.advance());
    return seq(stmts);
  }

  Stmt drain(const Expr& has_run) const {
    std::vector<int> in_flight = gemms();
    return seq(
        {wait_through(in_flight.back(), in_flight), when(has_run, release_previous_stages())});
  }

 private:
  const Location& location() const { return graph_.steps.back().stmt.location(); }

  std::vector<int> gemms() const {
    std::vector<int> found = plan_.order;
    std::erase_if(found, [&](int step) { return graph_.steps[step].kind != Step::Kind::Wgmma; });
    return found;
  }

  // Late steps get their own copies of the variables that they use, which `values` then names.
  Stmt define_again(Substitution& values) const {
    IdSet wanted;
    Stmts lets;
    for (int step = graph_.size(); step-- > 0;) {
      const auto* let = stmts_[step].as<Let>();
      const bool is_wanted = graph_.steps[step].kind == Step::Kind::Definition && let &&
                             wanted.contains(let->var.id());
      if (is_wanted) lets.insert(lets.begin(), stmts_[step]);
      if (is_wanted || plan_.late[step]) wanted.merge(used_vars(stmts_[step]));
    }
    for (Stmt& stmt : lets) {
      const Let let = *stmt.as<Let>();
      const Var copy(let.var.name(), let.var.type());
      stmt = stmt.with(Let{copy, substitute(let.value, values)});
      values[let.var.id()] = copy;
    }
    return seq(lets);
  }

  // A ring whose stage is held from one trip into the next moves on between the two.
  std::map<uint64_t, Expr> stages_for(int step) const {
    std::map<uint64_t, Expr> stages;
    for (const RingUse& use : graph_.rings) {
      const Ring& ring = use.feed->ring;
      const bool has_moved = plan_.late[step] && timing_of(use, plan_).spans_trips();
      for (const Storage& tile : use.feed->tiles)
        stages[tile->id] = has_moved ? ring.previous_stage() : ring.stage();
    }
    return stages;
  }

  Stmt acquire(const Feed& feed) const {
    return seq({feed.ring.wait_until_full(),
                feed.fences_after_wait ? perform(location(), Op::FenceProxyAsync) : Stmt()});
  }

  Stmt release(const Feed& feed, const Expr& stage) const {
    return seq({feed.fences_before_release ? perform(location(), Op::FenceProxyAsync) : Stmt(),
                perform(location(), Op::SyncWarp),
                feed.ring.release(stage, consumers_.thread % kWarpSize)});
  }

  Stmt release(const RingUse& use) const {
    const Ring& ring = use.feed->ring;
    return timing_of(use, plan_).spans_trips()
               ? release(*use.feed, ring.previous_stage())
               : seq({release(*use.feed, ring.stage()), ring.advance()});
  }

  Stmt release_previous_stages() const {
    Stmts stmts;
    for (const RingUse& use : graph_.rings)
      stmts.push_back(release(*use.feed, use.feed->ring.previous_stage()));
    return seq(stmts);
  }

  // Ends the GEMMs up to `last`. The wait names each accumulator that no later one still writes.
  Stmt wait_through(int last, std::vector<int>& in_flight) const {
    const auto rest = std::ranges::find(in_flight, last) + 1;
    Exprs operands = {int32(in_flight.end() - rest)};
    for (auto gemm = in_flight.begin(); gemm != rest; ++gemm) {
      const Region& accumulator = stmts_[*gemm].as<Gemm>()->c;
      if (std::none_of(gemm + 1, in_flight.end(),
                       [&](int later) { return touches(stmts_[later], accumulator.view.storage); }))
        operands.push_back(address(accumulator.view, accumulator.origin));
    }
    in_flight.erase(in_flight.begin(), rest);
    return perform(stmts_[last].location(), Op::WgmmaWait, operands);
  }

  const StepGraph& graph_;
  const Plan& plan_;
  const Consumers& consumers_;
  Stmts stmts_;  // For each step.
};

Stmt peel(const Stmt& stmt, TripWriter& writer) {
  const For& loop = *stmt.as<For>();
  const Var trips("trips", loop.var.type());
  const auto iteration = [&](const Expr& number) { return Substitution{{loop.var.id(), number}}; };
  const Stmt allocations = writer.take_allocations();
  const Stmt first = writer.write(Trip::First, iteration(constant(trips.type(), 0)));
  const Stmt steady = writer.write(Trip::Steady, iteration(loop.var + 1));
  const Stmt last = writer.write(Trip::Last, {}, iteration(trips - 1));
  return seq({stmt.with(Let{trips, loop.extent}),
              when(lt(0, trips),
                   seq({allocations, refresh_definitions(first),
                        stmt.with(For{loop.var, trips - 1, steady}), refresh_definitions(last)}))});
}

}  // namespace

Stmt Consumers::start_ping_pong(const Location& location) const {
  return when(eq(thread / kWarpgroupSize, warpgroups - 1),
              ping_pong_barrier(Op::NamedBarrierArrive, int32(0), *this, location));
}

Stmt expand_body(const StepGraph& graph, const Plan& plan, const Consumers& consumers) {
  return TripWriter(graph, plan, consumers).write(Trip::Steady);
}

Stmt expand_loop(const LoopFrame& frame, const StepGraph& graph, const Plan& plan,
                 const Consumers& consumers) {
  TripWriter writer(graph, plan, consumers);
  const Stmt& loop = frame.loop;
  if (!plan.carries_gemms && !plan.is_skewed()) return frame.with_core(writer.write(Trip::Steady));
  const auto carrying = [&](const Expr& follows_another) {
    return seq({writer.write(Trip::Steady), writer.end_carrying_trip(follows_another)});
  };
  if (frame.is_counted() && plan.is_skewed()) return peel(loop, writer);
  if (frame.is_counted() && is_pure(loop.as<For>()->extent))
    return seq({frame.with_core(carrying(lt(0, loop.as<For>()->var))),
                writer.drain(lt(0, loop.as<For>()->extent))});

  const View flag =
      whole(make_storage("started", Space::Local, kBool, {int32(1)}, loop.location()));
  const Expr started = load(flag, {int32(0)});
  const auto set = [&](bool value) { return loop.with(Store{flag, {int32(0)}, boolean(value)}); };
  const Stmt start =
      seq({loop.with(Allocate{flag.storage}), set(false), writer.take_allocations()});
  if (plan.carries_gemms)
    return seq(
        {start, frame.with_core(seq({carrying(started), set(true)})), writer.drain(started)});
  const Stmt trip = loop.with(
      If{started, writer.write(Trip::Steady), refresh_definitions(writer.write(Trip::First))});
  return seq({start, frame.with_core(seq({trip, set(true)})),
              when(started, refresh_definitions(writer.write(Trip::Last)))});
}

}  // namespace tirc::passes
