#include "simulator/checks/clock.h"

#include <algorithm>

namespace tirc::simulator {
namespace {

void raise_to(std::vector<Time>& times, const std::vector<Time>& other) {
  if (times.size() < other.size()) times.resize(other.size());
  for (size_t i = 0; i < other.size(); ++i) times[i] = std::max(times[i], other[i]);
}

}  // namespace

void Clock::advance(Track track, Time time) {
  if (seen_.size() <= track) seen_.resize(round_up(track + 1, kWarpSize));
  seen_[track] = std::max(seen_[track], time);
}

void Clock::join(const Clock& other) {
  raise_to(seen_, other.seen_);
  raise_to(fenced_, other.fenced_);
}

void Clock::fence(const Clock& before) { raise_to(fenced_, before.seen_); }

void LaneClocks::join_into(Lanes lanes, Clock& clock) const {
  for (const Group& group : groups_) {
    if (group.lanes & lanes) clock.join(group.clock);
  }
}

void LaneClocks::join(Lanes lanes, const Clock& clock) {
  separate(lanes);
  for (Group& group : groups_) {
    if (group.lanes & lanes) group.clock.join(clock);
  }
}

void LaneClocks::assign(Lanes lanes, Clock clock) {
  for (Group& group : groups_) group.lanes &= ~lanes;
  std::erase_if(groups_, [](const Group& group) { return group.lanes == 0; });
  groups_.push_back({lanes, std::move(clock)});
  index_groups();
}

void LaneClocks::fence(Lanes lanes, const Clock& before) {
  separate(lanes);
  for (Group& group : groups_) {
    if (group.lanes & lanes) group.clock.fence(before);
  }
}

void LaneClocks::separate(Lanes lanes) {
  const size_t count = groups_.size();
  for (size_t i = 0; i < count; ++i) {
    const Lanes inside = groups_[i].lanes & lanes;
    if (inside == 0 || inside == groups_[i].lanes) continue;
    groups_[i].lanes &= ~lanes;
    groups_.push_back({inside, groups_[i].clock});
  }
  if (groups_.size() != count) index_groups();
}

void LaneClocks::index_groups() {
  for (size_t i = 0; i < groups_.size(); ++i) {
    for (const int lane : EachLane{groups_[i].lanes}) group_of_[lane] = i;
  }
}

void Stream::wait(int lane, uint64_t pending) {
  std::vector<Time>& times = commits[lane];
  if (times.size() <= pending) return;
  const auto first_pending = times.end() - pending;
  completed[lane] = std::max(completed[lane], first_pending[-1]);
  times.erase(times.begin(), first_pending);
}

}  // namespace tirc::simulator
