// Barriers of a warp, a block and a cluster, and fences.
#include <fmt/core.h>

#include "simulator/checks/reports.h"
#include "simulator/instructions/decoder.h"
#include "simulator/machine/grid.h"

namespace tirc::simulator {
namespace {

Lanes lanes_here(const Warp& warp) {
  Lanes lanes = 0;
  for (const Warp::Path& path : warp.paths()) {
    if (&warp.grid.kernel.instructions[path.next] == warp.instruction) lanes |= path.lanes;
  }
  return lanes;
}

Action decode_warp_barrier(Decoder& decoder) {
  decoder.take("sync");
  const Operand members = decoder.source(0);
  decoder.converge(members);
  decoder.instruction.meets_elsewhere = true;
  return [members](Warp& warp, Lanes lanes) {
    // Each mask is a barrier of its own. Lanes that meet from elsewhere do not hold this operand.
    for (Lanes rest = lanes_here(warp); rest;) {
      const Lanes group = warp.get(members, first_of(rest)).bits & lanes;
      Clock clock;
      warp.release(group, clock);
      warp.clocks.assign(group, std::move(clock));
      rest &= ~group;
    }
  };
}

// A .relaxed arrival orders memory here too: with fence.mbarrier_init it does on the GPU.
Action decode_cluster_barrier(Decoder& decoder) {
  decoder.take_any({"release", "relaxed", "acquire"});
  if (decoder.take("aligned")) decoder.converge();
  if (decoder.take_one({"arrive", "wait"}) == 0) {
    return [](Warp& warp, Lanes lanes) {
      if (const Lanes twice = lanes & (warp.cluster_arrived | warp.cluster_released)) {
        fail_invalid(warp, first_of(twice), "arrives at the cluster barrier again without a wait");
      }
      warp.release(lanes, warp.cluster.barrier_arriving);
      warp.cluster_arrived |= lanes;
      warp.cluster.complete_barrier_if_ready();
    };
  }
  return [](Warp& warp, Lanes lanes) {
    if (lanes & ~warp.cluster_released) return warp.retry();
    warp.cluster_released &= ~lanes;
    warp.acquire(lanes, warp.cluster.barrier_completed);
  };
}

Barrier& arrive(Warp& warp, Lanes lanes, const Operand& id, const Operand& count) {
  const int lane = first_of(lanes);
  const uint64_t index = warp.defined(id, lane);
  const uint64_t expected = warp.defined(count, lane);
  if (index >= warp.block.barriers.size() || expected % kWarpSize != 0) {
    fail_invalid(warp, lane, fmt::format("names barrier {} of {} threads", index, expected));
  }
  Barrier& barrier = warp.block.barriers[index];
  const auto threads = [&](uint64_t n) { return n ? n : warp.grid.warps_per_block * kWarpSize; };
  if (barrier.arrived > 0 && threads(barrier.expected) != threads(expected)) {
    fail_invalid(warp, lane,
                 fmt::format("expects {} threads at barrier {}, where others expect {}",
                             threads(expected), index, threads(barrier.expected)));
  }
  barrier.expected = expected;
  barrier.arrived += kWarpSize;
  warp.release(lanes, barrier.clock);
  return barrier;
}

void wait_at(Warp& warp, Barrier& barrier, std::function<void(const Barrier&)> finish) {
  warp.barrier = &barrier;
  barrier.waiters.push_back({&warp, std::move(finish)});
}

Action decode_reducing_barrier(Decoder& decoder) {
  const int kind = decoder.take_one({"popc", "and", "or"});
  decoder.take_type();
  const Operand output = decoder.destination(0);
  const Operand id = decoder.source(1);
  const Operand count = decoder.operand_count() > 3 ? decoder.source(2) : constant(0);
  const Operand vote = decoder.source(decoder.operand_count() - 1);
  return [=](Warp& warp, Lanes lanes) {
    Barrier& barrier = arrive(warp, lanes, id, count);
    barrier.votes += std::popcount(lanes);
    for (const int lane : EachLane{lanes}) barrier.votes_for += warp.defined(vote, lane) & 1;
    wait_at(warp, barrier, [=, &warp](const Barrier& done) {
      const uint64_t results[] = {done.votes_for, done.votes_for == done.votes, done.votes_for > 0};
      for (const int lane : EachLane{lanes}) warp.set(output, lane, {results[kind]});
    });
    warp.block.complete_if_ready(barrier);
  };
}

Action decode_barrier(Decoder& decoder) {
  if (decoder.take("warp")) return decode_warp_barrier(decoder);
  if (decoder.take("cluster")) return decode_cluster_barrier(decoder);
  decoder.take("cta");
  const bool is_aligned = decoder.take("aligned") || decoder.name() == "bar";
  decoder.converge();
  if (decoder.take("red")) return decode_reducing_barrier(decoder);
  decoder.instruction.meets_elsewhere = !is_aligned;
  const bool waits = decoder.take_one({"arrive", "sync"}) == 1;
  const Operand id = decoder.source(0);
  const Operand count = decoder.operand_count() > 1 ? decoder.source(1) : constant(0);
  return [=](Warp& warp, Lanes lanes) {
    Barrier& barrier = arrive(warp, lanes, id, count);
    if (waits) wait_at(warp, barrier, nullptr);
    warp.block.complete_if_ready(barrier);
  };
}

Action decode_fence(Decoder& decoder) {
  const bool reaches_other_clusters = !decoder.has("cta") && !decoder.has("cluster");
  decoder.ignore_scope();
  decoder.take_any({"sc", "acq_rel", "acquire", "release"});
  if (decoder.take("mbarrier_init")) return do_nothing();
  if (!decoder.take("proxy")) {
    return [=](Warp& warp, Lanes lanes) {
      warp.has_fenced = true;
      if (reaches_other_clusters) warp.cluster.signals.on_fence(warp, lanes);
    };
  }
  if (decoder.take_any({"alias", "tensormap::generic"}) >= 0) return do_nothing();
  decoder.take_one({"async"});
  return [space = decoder.take_space()](Warp& warp, Lanes lanes) {
    if (space != Space::Shared) warp.grid.last_global_proxy_fence = warp.grid.tick();
    if (space == Space::Global) return;
    Clock before;
    warp.release(lanes, before);
    warp.clocks.fence(lanes, before);
  };
}

constexpr Opcode kOpcodes[] = {{"bar", decode_barrier},
                               {"barrier", decode_barrier},
                               {"fence", decode_fence},
                               {"membar", decode_fence},
                               {"mbarrier", decode_mbarrier}};

}  // namespace

std::span<const Opcode> synchronization_opcodes() { return kOpcodes; }

}  // namespace tirc::simulator
