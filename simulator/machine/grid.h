// One launch: its resident clusters, their blocks, and what their threads share.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "simulator/checks/clock.h"
#include "simulator/checks/races.h"
#include "simulator/checks/signals.h"
#include "simulator/machine/kernel.h"
#include "simulator/machine/memory.h"
#include "simulator/machine/tensor_memory.h"
#include "simulator/machine/warp.h"
#include "simulator/simulator.h"

namespace tirc::simulator {

using Extents = std::array<uint32_t, 3>;

inline uint64_t volume(const Extents& extents) {
  return static_cast<uint64_t>(extents[0]) * extents[1] * extents[2];
}

// The coordinates of the `index`th point, with x changing fastest.
inline Extents unflatten(uint32_t index, const Extents& extents) {
  return {index % extents[0], index / extents[0] % extents[1], index / extents[0] / extents[1]};
}

// One of a block's sixteen named barriers.
struct Barrier {
  struct Waiter {
    Warp* warp;
    std::function<void(const Barrier&)> finish;  // Delivers a reduction, if there is one.
  };

  uint32_t expected = 0;  // Threads; 0 for all that are alive.
  uint32_t arrived = 0;
  uint32_t votes = 0;
  uint32_t votes_for = 0;
  Clock clock;
  std::vector<Waiter> waiters;
};

struct Mbarrier {
  // Each of these completes the phase if nothing is then missing.
  void arrive(int64_t count);
  void complete_bytes(int64_t bytes);

  Place place;
  int64_t expected = 0;
  int64_t pending = 0;
  int64_t pending_bytes = 0;
  uint64_t phase = 0;
  Track track = 0;  // Of the bulk copies that it counts.
  Clock arriving;
  Clock completed;
};

struct Block {
  Block(Cluster& cluster, uint32_t rank);

  void complete_if_ready(Barrier& barrier);
  void on_exit(Warp& warp, Lanes lanes);

  Cluster& cluster;
  uint32_t rank;
  Extents index;
  uint32_t live_warps;
  int free_registers = 0;  // That setmaxnreg has given up, in units of one for each lane of a warp.

  // Each is indexed by shared address.
  std::vector<uint8_t> shared;
  std::vector<uint8_t> shared_undefined;
  std::vector<uint16_t> shared_owners;  // The buffer that each byte was last written as, or 0.
  std::vector<History> histories;       // One for each chunk.
  std::map<uint64_t, Mbarrier> mbarriers;

  TensorMemory tensor_memory;
  std::array<Barrier, 16> barriers;
  std::array<Track, 8> wgmma_tracks{};
  Clock exited;
};

struct Cluster {
  Cluster(Grid& grid, uint32_t index);

  Track new_tracks(uint32_t count) { return std::exchange(track_count, track_count + count); }
  // Runs `event` now or some rounds later, as the seed decides.
  void complete_later(std::function<void()> event);
  void complete_barrier_if_ready();
  // Gives each warp a turn. Returns whether anything got further.
  bool run_round();
  bool is_finished() const;

  Grid& grid;
  uint32_t index;
  uint32_t track_count;
  // Reaches time 1 for the threads that know that the previous launch has finished.
  Track previous_launch_track = new_tracks(1);
  uint64_t executed = 0;
  uint64_t round = 0;
  std::vector<std::unique_ptr<Block>> blocks;
  std::vector<std::unique_ptr<Warp>> warps;
  std::multimap<uint64_t, std::function<void()>> events;  // By the round in which they are due.

  Clock barrier_arriving;
  Clock barrier_completed;
  // What releasing stores and atomics have published at each address.
  std::map<const uint8_t*, Clock> published;
  Time last_global_acquire = 0;
  SignalCheck signals;
};

class Grid {
 public:
  // Of writable global memory. Races in any more go unseen.
  static constexpr uint64_t kWatchedBytes = 16 << 20;

  Grid(const Kernel& kernel, const runtime::Launch& launch, const Options& options,
       std::vector<Allocation> allocations, std::vector<Report>& reports);

  // Throws LaunchStopped after an error.
  void run();

  Extents block_index(uint32_t cluster, uint32_t rank) const;
  Extents cluster_counts() const;
  // The next cluster to run, which then never starts by itself.
  std::optional<uint32_t> take_unstarted_cluster();
  uint64_t random();
  // Returns the present time and starts the next.
  Time tick() { return now++; }
  // Null once too much global memory is being watched.
  History* global_history(uint64_t address);
  // Clusters keep no clocks of each other. An access counts as ordered if its cluster has since
  // released, and `later` has since acquired, anything in global memory.
  bool is_ordered(uint32_t earlier_cluster, Time time, const Cluster& later) const;
  Registers take_registers();

  const Kernel& kernel;
  const Options& options;
  const Extents grid_size;  // In blocks.
  const Extents block_size;
  const Extents cluster_size;
  const uint32_t warps_per_block;
  const uint32_t dynamic_shared_bytes;
  const bool starts_early;  // Before the previous launch has finished.
  AlignedBytes parameters;
  AlignedBytes barrier_workspace;  // What the driver gives a cooperative launch.
  std::vector<Allocation> allocations;
  // For each parameter, the tensor that it points into, or null.
  std::vector<Allocation*> parameter_tensors;
  bool trusts_unknown_memory;

  std::vector<std::unique_ptr<Cluster>> resident;
  Time now = 1;
  uint64_t progress = 0;  // Grows with each change that a waiting thread might be waiting for.
  std::unordered_map<uint32_t, Time> last_global_release;  // By cluster.
  Time last_global_proxy_fence = 0;                        // By any thread.
  bool has_unwatched_memory = false;

  std::vector<Report>& reports;
  std::set<std::pair<const Instruction*, const Instruction*>> reported_races;
  std::set<std::string> reported_warnings;  // The keys that `warn_once` has had.

 private:
  using HistoryPage = std::array<History, 256>;

  Allocation* find_tensor(const Segment& parameter);
  void retire_finished();

  uint64_t capacity_;  // In clusters.
  uint64_t started_ = 0;
  uint64_t random_state_;
  std::unordered_map<uint64_t, std::unique_ptr<HistoryPage>> history_pages_;
  std::vector<Registers> spare_registers_;
};

}  // namespace tirc::simulator
