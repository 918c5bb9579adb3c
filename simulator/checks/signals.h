// Finds a signal that a TMA store has not kept up with.
//
// A release or a fence covers a thread's own stores, and those that it has synchronised with, but
// no TMA store until that has been waited for. Whoever sees the signal may be another kernel or the
// host, so it is a fault even if nothing in this launch reads the data.
#pragma once

#include <deque>

#include "simulator/checks/clock.h"

namespace tirc::simulator {

// The TMA stores of one cluster.
class SignalCheck {
 public:
  void on_store(const Warp& warp, int lane);
  void on_commit(const Warp& warp, Lanes lanes);
  // A wait that leaves the latest groups in flight counts too: it shows that the author has chosen.
  void on_wait(Warp& warp, Lanes lanes);
  // Of the device's scope or wider.
  void on_fence(const Warp& warp, Lanes lanes);

  enum class Write : uint8_t { Plain, RelaxedAtomic, Signal };
  // To global memory. The first two kinds are signals after a fence.
  void on_write(const Warp& warp, int lane, Write kind) const;

 private:
  // The earliest of a thread's stores between two waits.
  struct Store {
    const Instruction* instruction;
    const Warp* warp;
    int lane;
    Time issued;
    Time awaited = 0;
    bool is_committed = false;
    const Warp* fenced_by = nullptr;  // While it was in flight.

    bool is_in_flight_for(const Warp& observer, int observer_lane) const;
  };

  std::deque<Store> stores_;
};

}  // namespace tirc::simulator
