// The search starts from the source's order and has one move. It delays a step, with all that
// depend on it, until just after a GEMM or to the end of the body. In a loop it may go on into the
// next trip, which makes the steps late. The move that gains most is made, for as long as one gains
// more than the prediction's noise. If the result needs too many registers, a second search leaves
// no GEMM in flight.
#include "passes/schedule/choose_plan.h"

#include <algorithm>

namespace tirc::passes {
namespace {

using enum Step::Kind;

// Two warpgroups with late GEMMs fall into step with each other unaided.
constexpr int kFewestForPingPong = 3;
// Cycles of the tensor cores, beside which the barriers of ping-pong cost little.
constexpr double kLongTrip = 2048;
// ptxas moves arithmetic about in its own way, so a gain from moving that is less certain.
constexpr double kLeastGain = 1.015, kLeastGainFromWork = 1.04;
// Keeps the search within milliseconds, however long the body is.
constexpr int64_t kMostPredictedSteps = 200'000;

// Whether nothing in a trip has to wait for a GEMM of the trip before.
bool can_carry_gemms(const StepGraph& graph) {
  for (int gemm = 0; gemm < graph.size(); ++gemm) {
    const Step& step = graph.steps[gemm];
    if (step.kind != Wgmma) continue;
    // A register operand is packed into temporaries, which the next trip would overwrite.
    if (step.stmt.as<Gemm>()->a.view.space() != Space::Shared ||
        is_int(step.stmt.as<Gemm>()->clear, 1))
      return false;
    for (int other = 0; other < graph.size(); ++other) {
      const auto* allocate = graph.steps[other].stmt.as<Allocate>();
      if (graph.awaits(other, gemm) ||
          (allocate && step.effects.reads.contains(allocate->storage->id)))
        return false;
    }
  }
  return !graph.rings.empty() && std::ranges::all_of(graph.rings, [](const RingUse& ring) {
    return ring.feed->ring.depth() >= kShallowestCarryingRing;
  });
}

// Arithmetic between two GEMMs would leave the tensor cores idle while the others wait for them.
bool issues_gemms_together(const StepGraph& graph, const Plan& plan) {
  int runs = 0;
  bool is_issuing = false;
  for (const auto [kind, index] : actions_of(graph, plan)) {
    if (kind == Action::Kind::Acquire ||
        (kind == Action::Kind::Run && graph.steps[index].kind == Definition))
      continue;
    const bool issues = kind == Action::Kind::Run && graph.steps[index].kind == Wgmma;
    runs += issues && !is_issuing;
    is_issuing = issues;
  }
  return runs == 1;
}

class PlanSearch {
 public:
  PlanSearch(const StepGraph& graph, const Freedom& freedom, const Resources& resources,
             bool waits_at_once)
      : graph_(graph),
        freedom_(freedom),
        resources_(resources),
        best_{Plan::in_source_order(graph)} {
    best_.plan.waits_at_once = waits_at_once;
    best_.prediction =
        predict(graph, best_.plan, actions_of(graph, best_.plan), freedom.is_loop, resources);
  }

  Choice run() {
    // Ping-pong already hides one warpgroup's arithmetic behind the GEMMs of the others.
    while (improve(Wgmma, kLeastGain) || (!can_ping_pong() && improve(Work, kLeastGainFromWork))) {
    }
    best_.plan.ping_pong = can_ping_pong() || alternates_gemms();
    return best_;
  }

 private:
  static constexpr int kStart = -1;  // Stands for the step before a trip's first.

  // A barrier between a warpgroup's GEMMs would wait for the others, which are waiting for it.
  bool can_ping_pong() const {
    return freedom_.may_ping_pong && resources_.warpgroups >= kFewestForPingPong &&
           best_.plan.is_skewed() && std::ranges::none_of(graph_.steps, &Step::synchronizes) &&
           issues_gemms_together(graph_, best_.plan);
  }

  // With no late step, long GEMMs overlap only with the other warpgroups' arithmetic.
  bool alternates_gemms() const {
    return freedom_.may_ping_pong && resources_.warpgroups > 1 && !best_.plan.is_skewed() &&
           best_.prediction.busiest == kTensorCores && best_.prediction.busy_cycles >= kLongTrip &&
           std::ranges::none_of(graph_.steps, &Step::synchronizes) &&
           !issues_gemms_together(graph_, best_.plan);
  }

  // Makes the best move of a step of this kind, if that gains enough.
  bool improve(Step::Kind kind, double least_gain) {
    const Choice start = best_;
    const double bar = best_.prediction.cycles /= least_gain;
    for (int position = 0; position < graph_.size(); ++position)
      if (graph_.steps[start.plan.order[position]].kind == kind) delay(start.plan, position);
    if (best_.prediction.cycles < bar) return true;
    best_.prediction = start.prediction;
    return false;
  }

  // Tries every move of the step at `position`.
  void delay(const Plan& plan, int position) {
    const int size = graph_.size(), first = plan.order[position];
    std::vector<int> moved = {first};
    std::vector<bool> late = plan.late;
    for (int target = position + 1; target < position + size; ++target) {
      if (target == size) {
        if (freedom_.may_be_late.empty() ||
            (graph_.steps[first].kind == Work && !freedom_.may_make_work_late))
          return;
        for (const int step : moved) {
          if (late[step] || !freedom_.may_be_late[step]) return;
          late[step] = true;
        }
        consider({with_moved(plan.order, moved, kStart), late});
      }
      const int step = plan.order[target % size];
      const Step::Kind kind = graph_.steps[step].kind;
      if (kind == Fixed) return;
      const bool depends =
          std::ranges::any_of(moved, [&](int each) { return graph_.conflict(each, step); });
      if (depends)
        moved.push_back(step);
      else if (kind == Wgmma || (kind == Work && is_last_work(plan, target % size)))
        consider({with_moved(plan.order, moved, step), late});
    }
  }

  bool is_last_work(const Plan& plan, int position) const {
    return position + 1 == graph_.size() || graph_.steps[plan.order[position + 1]].kind == Fixed;
  }

  static std::vector<int> with_moved(const std::vector<int>& order, const std::vector<int>& moved,
                                     int after) {
    std::vector<int> result;
    result.reserve(order.size());
    if (after == kStart) result = moved;
    for (const int step : order) {
      if (std::ranges::find(moved, step) == moved.end()) result.push_back(step);
      if (step == after) result.insert(result.end(), moved.begin(), moved.end());
    }
    return result;
  }

  void consider(Plan plan) {
    plan.waits_at_once = best_.plan.waits_at_once;
    const bool splits_binding = std::ranges::any_of(graph_.bindings, [&](const auto& binding) {
      return plan.late[binding.first] != plan.late[binding.second];
    });
    if (splits_binding) return;
    work_ += graph_.size();
    if (work_ > kMostPredictedSteps) return;
    const std::vector<Action> actions = actions_of(graph_, plan);
    if (starves(graph_, plan, actions)) return;
    Resources enough = resources_;
    const LoopPrediction prediction = predict(graph_, plan, actions, freedom_.is_loop, resources_);
    // A spill may make ptxas serialise every GEMM, so no gain is worth one more.
    if (prediction.registers <= std::max(resources_.registers, best_.prediction.registers)) {
      if (prediction.cycles < best_.prediction.cycles) best_ = {plan, prediction};
      return;
    }
    enough.registers = prediction.registers;
    if ((best_.wanted_registers == 0 || prediction.registers < best_.wanted_registers) &&
        predict(graph_, plan, actions, freedom_.is_loop, enough).cycles * kLeastGainFromWork <
            best_.prediction.cycles)
      best_.wanted_registers = prediction.registers;
  }

  const StepGraph& graph_;
  const Freedom& freedom_;
  const Resources& resources_;
  Choice best_;
  int64_t work_ = 0;
};

}  // namespace

Choice keep_source_order(const StepGraph& graph, bool is_loop, const Resources& resources) {
  const Plan plan = Plan::in_source_order(graph);
  return {plan, predict(graph, plan, actions_of(graph, plan), is_loop, resources)};
}

Choice choose_plan(const StepGraph& graph, const Freedom& freedom, const Resources& resources) {
  if (freedom.may_carry_gemms && can_carry_gemms(graph)) {
    Plan plan = Plan::in_source_order(graph);
    plan.carries_gemms = true;
    return {plan, predict(graph, plan, actions_of(graph, plan), true, resources)};
  }
  Resources usable = resources;
  usable.registers = std::min(resources.registers, kMostPlannedRegisters);
  Choice overlapped = PlanSearch(graph, freedom, usable, false).run();
  if (overlapped.prediction.registers <= usable.registers) return overlapped;
  Freedom in_order = freedom;
  in_order.may_be_late.clear();
  Choice frugal = PlanSearch(graph, in_order, usable, true).run();
  if (frugal.prediction.registers >= overlapped.prediction.registers) return overlapped;
  frugal.wanted_registers = overlapped.prediction.registers;
  return frugal;
}

}  // namespace tirc::passes
