#include "passes/schedule/step_plan.h"

#include <algorithm>
#include <numeric>

namespace tirc::passes {

using enum Action::Kind;

Plan Plan::in_source_order(const StepGraph& graph) {
  Plan plan{std::vector<int>(graph.size()), std::vector<bool>(graph.size())};
  std::iota(plan.order.begin(), plan.order.end(), 0);
  return plan;
}

bool Plan::is_skewed() const { return std::find(late.begin(), late.end(), true) != late.end(); }

RingTiming timing_of(const RingUse& ring, const Plan& plan) {
  const auto is_late = [&](int step) { return plan.late[step]; };
  return {std::ranges::all_of(ring.waiters, is_late), std::ranges::any_of(ring.readers, is_late)};
}

std::vector<Action> actions_of(const StepGraph& graph, const Plan& plan, Trip trip) {
  struct Progress {
    RingTiming timing;
    bool is_acquired;
    int64_t readers_left;
  };
  std::vector<Progress> rings;
  for (const RingUse& ring : graph.rings) {
    const RingTiming timing = timing_of(ring, plan);
    rings.push_back({timing, false, std::ranges::count_if(ring.readers, [&](int step) {
                       return plan.late[step] == timing.released_late;
                     })});
  }
  std::vector<Action> actions;
  actions.reserve(2 * plan.order.size());
  const auto end = [&](int step) {
    for (int ring = 0; ring < std::ssize(rings); ++ring)
      if (plan.late[step] == rings[ring].timing.released_late &&
          std::ranges::binary_search(graph.rings[ring].readers, step) &&
          --rings[ring].readers_left == 0)
        actions.push_back({Release, ring});
  };
  // GEMMs end in the order of their issue.
  std::vector<int> issued;
  size_t finished = 0;
  const auto finish_up_to = [&](size_t count) {
    for (; finished < count; ++finished) {
      actions.push_back({Finish, issued[finished]});
      end(issued[finished]);
    }
  };
  for (const int step : plan.order) {
    if (trip == (plan.late[step] ? Trip::First : Trip::Last)) continue;
    const bool is_fixed = graph.steps[step].kind == Step::Kind::Fixed;
    size_t needed = issued.size();
    while (needed > finished && !graph.awaits(step, issued[needed - 1])) --needed;
    if (is_fixed) finish_up_to(needed);
    for (int ring = 0; ring < std::ssize(rings); ++ring) {
      if (rings[ring].is_acquired || plan.late[step] != rings[ring].timing.acquired_late ||
          !std::ranges::binary_search(graph.rings[ring].waiters, step))
        continue;
      rings[ring].is_acquired = true;
      actions.push_back({Acquire, ring});
    }
    finish_up_to(needed);
    actions.push_back({Run, step});
    if (graph.steps[step].kind == Step::Kind::Wgmma)
      issued.push_back(step);
    else
      end(step);
    if (plan.waits_at_once) finish_up_to(issued.size());
  }
  finish_up_to(issued.size());
  return actions;
}

// Times count actions, from the start of the trip that begins an iteration.
bool starves(const StepGraph& graph, const Plan& plan, std::span<const Action> actions) {
  const int64_t period = std::ssize(actions);
  std::vector<int64_t> acquired(graph.rings.size()), released(graph.rings.size());
  for (int64_t time = 0; time < period; ++time) {
    const auto [kind, index] = actions[time];
    if (kind == Acquire)
      acquired[index] = time + period * timing_of(graph.rings[index], plan).acquired_late;
    if (kind == Release)
      released[index] = time + period * timing_of(graph.rings[index], plan).released_late;
  }
  for (size_t wanted = 0; wanted < graph.rings.size(); ++wanted) {
    for (size_t held = 0; held < graph.rings.size(); ++held) {
      const Feed& feed = *graph.rings[held].feed;
      const int iterations_back = feed.ring.depth() + (feed.rank > graph.rings[wanted].feed->rank);
      if (released[held] - iterations_back * period > acquired[wanted]) return true;
    }
  }
  return false;
}

}  // namespace tirc::passes
