// A block's tensor memory: 128 lanes of 512 four-byte columns.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "simulator/checks/races.h"
#include "simulator/machine/registers.h"

namespace tirc::simulator {

// What a warp's tcgen05 instructions are ordered after. Barriers alone order none of them: a load
// or a store must be waited for, then pass a fence on each side of the barrier.
//
//   tcgen05.ld; tcgen05.wait::ld; fence::before_thread_sync; arrive
//                                                            wait; fence::after_thread_sync;
//                                                            tcgen05.mma
struct TensorMemoryOrder {
  // The warp's loads, or its stores.
  struct Transfers {
    Track track = 0;  // 0 until the first.
    Time awaited = 0;
  };

  Transfers& of(Mode mode) { return mode == Mode::Read ? loads : stores; }

  Transfers loads;
  Transfers stores;
  LaneClocks fenced;  // What each lane knew at its last fence::after_thread_sync.
};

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
  // Of the MMAs that a thread issues, which run in order.
  Track mma_track(Warp& warp, int lane);

 private:
  struct Visit {
    const Instruction* instruction;
    const Warp* warp;
    Agent agent;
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

  // Null if the access is ordered after `earlier`.
  static const char* missing_order(const Accessor& accessor, const Visit& earlier);
  static void check_order(const Accessor& accessor, const Place& place, uint32_t column, Mode mode);

  bool may_allocate_ = true;
  std::map<uint32_t, Range> allocations_;  // By first column.
  std::vector<Place> places_;              // By column, then by warp. Empty until first allocated.
  std::map<Track, Track> mma_tracks_;      // By the thread's own.
};

}  // namespace tirc::simulator
