// Happens-before order within a cluster, as vector clocks.
//
// Whatever accesses memory has a track: each thread, each thread's asynchronous copies, the TMA
// loads that one mbarrier counts, a warpgroup's wgmmas. An access is stamped with its track and a
// time; it happens before a thread's next step if that thread's clock has reached the time.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "simulator/machine/kernel.h"

namespace tirc::simulator {

using Time = uint32_t;
using Track = uint32_t;

class Clock {
 public:
  bool has_seen(Track track, Time time) const { return reaches(seen_, track, time); }
  // Whether a proxy fence also lies between.
  bool has_fenced(Track track, Time time) const { return reaches(fenced_, track, time); }

  void advance(Track track, Time time);
  void join(const Clock& other);
  // All that `before` has seen now counts as fenced.
  void fence(const Clock& before);

 private:
  static bool reaches(const std::vector<Time>& times, Track track, Time time) {
    return track < times.size() && times[track] >= time;
  }

  std::vector<Time> seen_;
  std::vector<Time> fenced_;
};

// The clocks of a warp's lanes. Lanes share one until they learn different things.
class LaneClocks {
 public:
  const Clock& of(int lane) const { return groups_[group_of_[lane]].clock; }
  Lanes sharing_with(int lane) const { return groups_[group_of_[lane]].lanes; }

  void join_into(Lanes lanes, Clock& clock) const;
  void join(Lanes lanes, const Clock& clock);
  // `clock` must hold all that these lanes know.
  void assign(Lanes lanes, Clock clock);
  void fence(Lanes lanes, const Clock& before);

 private:
  struct Group {
    Lanes lanes = kAllLanes;
    Clock clock;
  };

  // Afterwards each group is wholly in or wholly out of `lanes`.
  void separate(Lanes lanes);
  void index_groups();

  std::vector<Group> groups_ = {Group{}};
  std::array<uint8_t, kWarpSize> group_of_{};
};

// A thread's asynchronous operations of one kind, which it commits and waits for in groups.
struct Stream {
  // Waits until at most `pending` of the lane's groups are incomplete.
  void wait(int lane, uint64_t pending);

  Track track = 0;  // Of lane 0. It is 0 until the first operation.
  std::array<std::vector<Time>, kWarpSize> commits;
  std::array<Time, kWarpSize> completed{};  // As far as the lane itself knows.
};

}  // namespace tirc::simulator
