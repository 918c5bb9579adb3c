// Thirty-two threads, each with its own place in the kernel.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "simulator/checks/clock.h"
#include "simulator/machine/kernel.h"
#include "simulator/machine/registers.h"
#include "simulator/machine/tensor_memory.h"

namespace tirc::simulator {

class Grid;
struct Barrier;
struct Block;
struct Cluster;
struct Mbarrier;

class Warp {
 public:
  // Lanes that are at the same instruction.
  struct Path {
    uint32_t next = 0;
    Lanes lanes = 0;
    bool resting = false;  // Until the warp's next turn.
  };

  // A look at something that only another thread can change.
  struct Poll {
    const Instruction* instruction = nullptr;
    Lanes lanes = 0;
    uint64_t address = 0;
    const Mbarrier* mbarrier = nullptr;
  };

  Warp(Block& block, uint32_t index, Lanes lanes, Registers registers);

  // Executes at most `quantum` instructions. Returns false if only another warp can get it going.
  bool run(int quantum);

  const std::vector<Path>& paths() const { return paths_; }
  bool is_polling() const;
  Track track() const { return index_in_cluster * kWarpSize; }
  std::array<const Stream*, 3> streams() const { return {&copies, &bulk_reads, &bulk_writes}; }

  // ---- For instructions ----

  Value get(const Operand& operand, int lane) { return registers.get(operand, lane); }
  void set(const Operand& operand, int lane, Value value) { registers.set(operand, lane, value); }
  // The value of an operand that steers the machine as `use`, and so must be initialized.
  uint64_t defined(const Operand& operand, int lane, std::string_view use = "an operand");

  // The current instruction did nothing, and must be tried again.
  void retry() { outcome_ = Outcome::Retry; }
  // A repeated poll lets other lanes and warps run, and an endless one is a deadlock.
  void poll(const Poll& poll);

  // Reports a read of a register that a wgmma may still write.
  void check_not_in_flight(uint32_t index, int lane) const;

  // Adds to `clock` all that these lanes have done or know of.
  void release(Lanes lanes, Clock& clock);
  void acquire(Lanes lanes, const Clock& clock) { clocks.join(lanes, clock); }

  Block& block;
  Cluster& cluster;
  Grid& grid;
  const uint32_t index;  // In its block.
  const uint32_t index_in_cluster;
  Lanes alive;
  const Instruction* instruction = nullptr;  // The current one.

  Registers registers;
  std::vector<uint8_t> local;
  std::vector<uint8_t> local_undefined;

  LaneClocks clocks;
  bool has_fenced = false;  // Its later atomics may publish its earlier accesses.
  Poll last_poll;
  const Barrier* barrier = nullptr;  // The one that it is waiting at.
  Lanes cluster_arrived = 0;         // In the cluster barrier's current phase.
  Lanes cluster_released = 0;        // Arrived in a phase that is complete.

  int register_limit;         // Of each thread, as setmaxnreg has left it.
  int missing_registers = 0;  // While it waits at a setmaxnreg.

  Stream copies;
  Stream bulk_reads;
  Stream bulk_writes;

  // wgmma groups are numbered from 1.
  uint32_t wgmma_issued = 0;
  uint32_t wgmma_committed = 0;
  uint32_t wgmma_completed = 0;
  bool has_wgmma_fence = false;

  TensorMemoryOrder tensor_order;

 private:
  enum class Outcome : uint8_t { Next, Yield, Retry };

  Path* choose_path();
  bool step(Path& path);
  Lanes guarded_lanes(Lanes lanes);
  // The lanes that execute the instruction together, or none if some are still to come.
  Lanes gather(Lanes lanes);
  void check_wgmma_registers(Lanes lanes);
  void branch(Lanes lanes);
  void exit(Lanes lanes);
  void move(Lanes lanes, uint32_t next, bool resting = false);

  std::vector<Path> paths_;
  Outcome outcome_ = Outcome::Next;
  uint64_t progress_at_poll_ = 0;
  uint32_t idle_polls_ = 0;
};

}  // namespace tirc::simulator
