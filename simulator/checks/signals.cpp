#include "simulator/checks/signals.h"

#include <fmt/core.h>

#include <algorithm>

#include "simulator/checks/reports.h"
#include "simulator/machine/grid.h"

namespace tirc::simulator {
namespace {

constexpr size_t kMostRemembered = 64;

}  // namespace

bool SignalCheck::Store::is_in_flight_for(const Warp& observer, int observer_lane) const {
  const auto knows_of = [&](Time time) {
    return (&observer == warp && observer_lane == lane) ||
           observer.clocks.of(observer_lane).has_seen(warp->track() + lane, time);
  };
  return knows_of(issued) && !(awaited && knows_of(awaited));
}

void SignalCheck::on_store(const Warp& warp, int lane) {
  const bool has_earlier = std::ranges::any_of(stores_, [&](const Store& store) {
    return store.warp == &warp && store.lane == lane && !store.awaited;
  });
  if (has_earlier) return;
  if (stores_.size() == kMostRemembered) stores_.pop_front();
  stores_.push_back({warp.instruction, &warp, lane, warp.grid.now});
}

void SignalCheck::on_commit(const Warp& warp, Lanes lanes) {
  for (Store& store : stores_)
    store.is_committed |= store.warp == &warp && lanes & only(store.lane);
}

void SignalCheck::on_wait(Warp& warp, Lanes lanes) {
  for (Store& store : stores_) {
    if (store.warp == &warp && lanes & only(store.lane) && store.is_committed && !store.awaited) {
      store.awaited = warp.grid.now;
    }
  }
}

void SignalCheck::on_fence(const Warp& warp, Lanes lanes) {
  for (Store& store : stores_) {
    for (const int lane : EachLane{lanes}) {
      if (store.is_in_flight_for(warp, lane)) store.fenced_by = &warp;
    }
  }
}

void SignalCheck::on_write(const Warp& warp, int lane, Write kind) const {
  for (const Store& store : stores_) {
    const bool signals = kind == Write::Signal || store.fenced_by == &warp ||
                         (kind == Write::RelaxedAtomic && store.fenced_by);
    if (!signals || !store.is_in_flight_for(warp, lane)) continue;
    report_race(
        warp,
        fmt::format("race on a signal: {} gives it while a TMA store is in flight; a wait "
                    "for the store's writes (cp.async.bulk.wait_group) must come first",
                    describe_thread(warp, lane)),
        {{store.instruction, describe_thread(*store.warp, store.lane) + " issues it here"}});
  }
}

}  // namespace tirc::simulator
