// Finds accesses to the same bytes that nothing orders.
#pragma once

#include <cstdint>
#include <vector>

#include "simulator/checks/clock.h"

namespace tirc::simulator {

struct Span;

enum class Agent : uint8_t {
  Thread,
  Copy,       // cp.async.
  BulkLoad,   // A bulk copy that an mbarrier counts.
  BulkStore,  // A bulk copy that a bulk group counts.
  Wgmma,
  Tcgen05,
};

enum class Mode : uint8_t {
  Read,
  CachedRead,  // ld.global.nc, which no write of the same launch need reach.
  AtomicRead,
  Write,
  Atomic,  // Writes, and may read too.
};

// Who makes an access. Its `lanes` issue it, and must share a clock.
struct Accessor {
  Warp& warp;
  Lanes lanes;
  Agent agent;
  Track track;  // Of lane 0, for the agents that have a track for each lane.
  Time time;
};

Accessor thread_accessor(Warp& warp, Lanes lanes);
Accessor stream_accessor(Warp& warp, int lane, Agent agent, Stream& stream);

// An earlier access to some bytes of a chunk.
struct Access {
  const Instruction* instruction;
  Time time;
  Lanes lanes;
  Track track;
  uint32_t cluster;
  uint16_t warp;   // Within its cluster.
  uint16_t bytes;  // One bit each.
  Agent agent;
  Mode mode;
};

inline constexpr uint64_t kChunkBytes = 16;

// The accesses to one chunk of memory that a later one could still race with.
using History = std::vector<Access>;

// Checks an access and remembers it. A write passes the bytes that it is about to store: writes of
// one value do not race with each other.
void check_for_races(const Accessor& accessor, const Span& span, Mode mode,
                     const uint8_t* stored = nullptr);

// For a launch that starts before the previous one has finished.
void check_previous_launch(const Accessor& accessor, const Span& span, Mode mode);

// A block's shared memory goes to the next block when its `last` warp exits, so by then its threads
// must know that bulk copies and other blocks have finished with it.
void check_block_exit(Warp& last);

}  // namespace tirc::simulator
