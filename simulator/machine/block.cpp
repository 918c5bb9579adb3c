// What the warps of a block, and the blocks of a cluster, share.
#include <algorithm>

#include "simulator/machine/grid.h"

namespace tirc::simulator {
namespace {

constexpr int kShortestTurn = 64;
constexpr int kTurnSpread = 512;
constexpr int kLongestDelay = 16;

}  // namespace

void Mbarrier::arrive(int64_t count) {
  pending -= count;
  if (pending != 0 || pending_bytes != 0) return;
  ++phase;
  pending = expected;
  completed = arriving;
}

void Mbarrier::complete_bytes(int64_t bytes) {
  pending_bytes -= bytes;
  arrive(0);
}

Block::Block(Cluster& cluster, uint32_t rank)
    : cluster(cluster),
      rank(rank),
      index(cluster.grid.block_index(cluster.index, rank)),
      live_warps(cluster.grid.warps_per_block),
      shared(cluster.grid.kernel.dynamic_shared_base + cluster.grid.dynamic_shared_bytes, kPoison),
      shared_undefined(shared.size(), 0xff),
      shared_owners(shared.size()),
      histories(shared.size() / kChunkBytes + 1) {}

void Block::complete_if_ready(Barrier& barrier) {
  // Warps that have exited are no longer waited for, if the barrier is for the whole block.
  const uint32_t everyone = cluster.grid.warps_per_block * kWarpSize;
  const bool is_for_all = barrier.expected == 0 || barrier.expected == everyone;
  const uint32_t needed = is_for_all ? live_warps * kWarpSize : barrier.expected;
  if (barrier.arrived == 0 || barrier.arrived < needed) return;
  if (is_for_all) barrier.clock.join(exited);
  for (const Barrier::Waiter& waiter : barrier.waiters) {
    waiter.warp->clocks.assign(kAllLanes, barrier.clock);
    waiter.warp->barrier = nullptr;
    if (waiter.finish) waiter.finish(barrier);
  }
  barrier = {};
}

void Block::on_exit(Warp& warp, Lanes lanes) {
  warp.release(lanes, exited);
  if (warp.alive == 0) {
    if (--live_warps == 0) {
      check_block_exit(warp);
      tensor_memory.check_all_freed(warp);
    }
    for (Barrier& barrier : barriers) complete_if_ready(barrier);
  }
  cluster.complete_barrier_if_ready();
}

Cluster::Cluster(Grid& grid, uint32_t index)
    : grid(grid),
      index(index),
      track_count(volume(grid.cluster_size) * grid.warps_per_block * kWarpSize) {
  for (uint32_t rank = 0; rank < volume(grid.cluster_size); ++rank) {
    Block& block = *blocks.emplace_back(std::make_unique<Block>(*this, rank));
    for (uint32_t i = 0; i < grid.warps_per_block; ++i) {
      const Lanes lanes = low_mask(volume(grid.block_size) - i * kWarpSize);
      warps.push_back(std::make_unique<Warp>(block, i, lanes, grid.take_registers()));
    }
  }
}

void Cluster::complete_later(std::function<void()> event) {
  if (grid.random() % 2) {
    events.emplace(round + grid.random() % kLongestDelay, std::move(event));
  } else {
    event();
    ++grid.progress;
  }
}

void Cluster::complete_barrier_if_ready() {
  for (const auto& warp : warps) {
    if (warp->alive & ~warp->cluster_arrived) return;
  }
  for (const auto& warp : warps) warp->cluster_released |= std::exchange(warp->cluster_arrived, 0);
  barrier_completed = barrier_arriving;
  ++grid.progress;
}

bool Cluster::run_round() {
  bool advanced = !events.empty();
  ++round;
  while (!events.empty() && events.begin()->first < round) {
    events.begin()->second();
    events.erase(events.begin());
    ++grid.progress;
  }
  const size_t first = grid.random() % warps.size();
  for (size_t i = 0; i < warps.size(); ++i) {
    Warp& warp = *warps[(first + i) % warps.size()];
    if (warp.alive) advanced |= warp.run(kShortestTurn + grid.random() % kTurnSpread);
  }
  return advanced;
}

bool Cluster::is_finished() const {
  return std::all_of(blocks.begin(), blocks.end(),
                     [](const auto& block) { return block->live_warps == 0; });
}

}  // namespace tirc::simulator
