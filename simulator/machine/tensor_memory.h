// A block's tensor memory: 128 lanes of 512 four-byte columns.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "simulator/checks/races.h"
#include "simulator/machine/registers.h"

namespace tirc::simulator {

class TensorMemory {
 public:
  static constexpr uint32_t kLanes = 128;
  static constexpr uint32_t kColumns = 512;

  // One column of the lanes that a warp can reach.
  using Strip = std::array<Value, kWarpSize>;

  // Gives the first column.
  uint32_t allocate(Warp& warp, uint32_t columns);
  void free(Warp& warp, uint64_t address, uint32_t columns);
  void relinquish() { may_allocate_ = false; }
  void check_all_freed(Warp& last) const;

  // Checks the access against the allocations and against earlier accesses. `address` is a lane
  // times 65536, plus a column.
  Strip& access(const Accessor& accessor, uint64_t address, Mode mode);
  // Of the products that a thread issues, which run in order.
  Track product_track(Warp& warp, int lane);

 private:
  struct Visit {
    const Instruction* instruction;
    Track track;
    Time time;
    Mode mode;
  };
  struct Place {
    Strip values;
    std::vector<Visit> visits;  // The last write, and the reads since.
  };
  struct Range {
    uint32_t columns;
    const Instruction* instruction;
  };

  static void check_order(const Accessor& accessor, const Place& place, uint32_t column, Mode mode);

  bool may_allocate_ = true;
  std::map<uint32_t, Range> allocations_;  // By first column.
  std::vector<Place> places_;              // By column, then by warp. Empty until first allocated.
  std::map<Track, Track> product_tracks_;  // By the thread's own.
};

}  // namespace tirc::simulator
