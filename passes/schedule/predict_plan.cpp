// A trip can be no faster than its busiest unit allows, nor than one warpgroup gets through it.
// Warpgroups that run freely fill each other's gaps, though never perfectly, so the two bounds are
// blended. Warpgroups that meet at barriers want each unit at the same moment, like one warpgroup
// with all their work.
#include "passes/schedule/predict_plan.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

namespace tirc::passes {
namespace {

using enum Action::Kind;

// For addresses, counters, cursors and the temporaries of a statement.
constexpr int kWorkingRegisters = 24;
constexpr double kCyclesPerSpilledRegister = 12;
// Beyond a GEMM's time on the tensor cores: to issue it, and for its wait to see it end.
constexpr double kIssueCycles = 20, kFinishCycles = 100;
constexpr double kBarrierCycles = 30;  // To pass an mbarrier that is ready, or to arrive at one.
// One warp alone cannot issue in every cycle.
constexpr double kCyclesPerInstruction = 2;
// From the release of a stage until TMA has filled it again from L2.
constexpr double kFetchLatency = 700, kFetchedBytesPerCycle = 64;

struct Pressure {
  int registers = 0;
  int moves = 0;  // Of registers whose two names both stay in use.
};

// What is live after each action. A GEMM keeps its operands' registers until it is finished.
std::vector<Values> find_live(const StepGraph& graph, std::span<const Action> actions,
                              bool is_loop) {
  std::vector<Values> after(actions.size());
  Values live = graph.live_at_end;
  for (int pass = 0; pass <= is_loop; ++pass) {
    live |= graph.live_at_end;
    for (size_t at = actions.size(); at-- > 0;) {
      after[at] = live;
      if (actions[at].kind != Run && actions[at].kind != Finish) continue;
      const Step& step = graph.steps[actions[at].index];
      if (actions[at].kind == Finish)
        live |= step.reads | step.writes;
      else
        live = (live & ~step.writes) | step.reads;
    }
  }
  return after;
}

Pressure find_pressure(const StepGraph& graph, std::span<const Action> actions, bool is_loop) {
  const std::vector<Values> live = find_live(graph, actions, is_loop);
  // Values that a move has made equal share their registers, until one of them is written.
  std::array<uint8_t, std::numeric_limits<Values>::digits> home;
  std::iota(home.begin(), home.end(), 0);
  Pressure pressure;
  for (size_t time = 0; time < actions.size() * (is_loop ? 2 : 1); ++time) {
    const size_t at = time % actions.size();
    if (at == 0) pressure = {};
    if (actions[at].kind != Run) continue;
    const Step& step = graph.steps[actions[at].index];
    for (Values left = step.writes; left; left &= left - 1) {
      const int written = std::countr_zero(left);
      for (int other = 0; other < std::ssize(graph.values); ++other) {
        if (other == written || home[other] != written) continue;
        home[other] = other;
        if (live[at] >> other & 1) pressure.moves += graph.values[other];
      }
      home[written] = step.is_move ? home[std::countr_zero(step.reads)] : written;
    }
    // An allocation's zeros take registers only once something is computed from them.
    if (step.kind == Step::Kind::Definition) continue;
    Values homes = 0;
    for (Values left = live[at]; left; left &= left - 1)
      homes |= Values{1} << home[std::countr_zero(left)];
    int registers = step.is_load ? 0 : static_cast<int>(step.cost.registers);
    for (; homes; homes &= homes - 1) registers += graph.values[std::countr_zero(homes)];
    pressure.registers = std::max(pressure.registers, registers);
  }
  pressure.registers += graph.other_registers + kWorkingRegisters;
  return pressure;
}

// Of one warpgroup, which does the work of `crowd`.
class Timeline {
 public:
  Timeline(const StepGraph& graph, int crowd)
      : held(graph.rings.size()), graph_(graph), crowd_(crowd), ends_(graph.size()) {}

  double length = 0;
  std::vector<double> held;  // For each ring: from its acquire to its release in the same trip.

  Period add(Action action) {
    const auto [kind, index] = action;
    if (kind == Run) return run(index);
    const double start = length;
    if (kind == Finish) {
      length = std::max(length, ends_[index] + kFinishCycles);
    } else {
      held[index] += kind == Acquire ? -start : start;
      length += kBarrierCycles;
    }
    return {start, length};
  }

 private:
  Period run(int index) {
    for (const int load : loads_)
      if (graph_.conflict(load, index)) length = std::max(length, ends_[load]);
    const Step& step = graph_.steps[index];
    if (step.kind == Step::Kind::Wgmma) {
      length += kIssueCycles;
      const double start = std::max(length, tensor_cores_free_);
      ends_[index] = tensor_cores_free_ = start + crowd_ * step.cost.busy[kTensorCores];
      length = std::max(length, tensor_cores_free_ - crowd_ * step.cost.queued);
      return {start, tensor_cores_free_};
    }
    const double start = length;
    length += std::max(crowd_ * std::ranges::max(step.cost.busy),
                       kCyclesPerInstruction * step.cost.busy[kArithmetic]);
    if (step.is_load) {
      ends_[index] = length + step.cost.latency;
      loads_.push_back(index);
    } else {
      length += step.cost.latency;
    }
    return {start, length};
  }

  const StepGraph& graph_;
  const int crowd_;
  double tensor_cores_free_ = 0;
  std::vector<double> ends_;  // Of the steps that run on after they are issued.
  std::vector<int> loads_;
};

// What the shallowest ring adds to a trip: its stages must cover their use and their refilling.
double starvation(const StepGraph& graph, const Plan& plan, const Timeline& timeline,
                  double period) {
  double worst = 0;
  for (size_t index = 0; index < graph.rings.size(); ++index) {
    const Feed& feed = *graph.rings[index].feed;
    const int spare = feed.ring.depth() - timing_of(graph.rings[index], plan).spans_trips();
    const double cycle = timeline.held[index] / timeline.length * period + kFetchLatency +
                         static_cast<double>(feed.bytes) / kFetchedBytesPerCycle;
    worst = std::max(worst, (cycle - spare * period) / std::max(spare, 1));
  }
  return worst;
}

double blend(double a, double b) { return std::sqrt(std::hypot(a * a, b * b)); }

}  // namespace

LoopPrediction predict(const StepGraph& graph, const Plan& plan, std::span<const Action> actions,
                       bool is_loop, const Resources& resources) {
  const Pressure pressure = find_pressure(graph, actions, is_loop);
  const int sharers = resources.warpgroups * resources.blocks_per_sm;
  const int crowd =
      std::ranges::any_of(graph.steps, &Step::synchronizes) ? resources.warpgroups : 1;
  std::array<double, kUnits> busy = {};
  for (const Step& step : graph.steps)
    for (int unit = 0; unit < kUnits; ++unit) busy[unit] += sharers * step.cost.busy[unit];
  const auto busiest = std::ranges::max_element(busy);

  Timeline timeline(graph, crowd);
  for (const Action action : actions) timeline.add(action);
  // In straight-line code, the statement before a move can often write to its destination.
  const double move_cycles =
      std::ranges::any_of(graph.steps, &Step::branches) ? 2 * kCyclesPerInstruction : 1;
  timeline.length += crowd * move_cycles * pressure.moves + 1;
  double cycles = std::max(*busiest, timeline.length);
  if (sharers > crowd && !plan.carries_gemms) cycles = blend(*busiest, timeline.length);
  if (is_loop) cycles += starvation(graph, plan, timeline, cycles);
  cycles +=
      sharers * kCyclesPerSpilledRegister * std::max(pressure.registers - resources.registers, 0);
  return {cycles, pressure.registers, static_cast<Unit>(busiest - busy.begin()), *busiest};
}

std::vector<Period> time_actions(const StepGraph& graph, std::span<const Action> actions) {
  Timeline timeline(graph, 1);
  std::vector<Period> periods;
  for (const Action action : actions) periods.push_back(timeline.add(action));
  return periods;
}

}  // namespace tirc::passes
