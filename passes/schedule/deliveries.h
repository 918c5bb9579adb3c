// How a producer carries out each fetch: by TMA where that can, and else with its own threads.
#pragma once

#include "passes/analysis/fetches.h"
#include "passes/analysis/im2col.h"

namespace tirc::passes {

// A plain load holds a register and stalls its thread, so the producer takes only a few.
inline constexpr int64_t kMostPlainLoads = int64_t{4} * kWarpgroupSize;

struct Delivery {
  int depth = 1;
  // Where both blocks of a cluster want the same tile: this block's half, which it sends to both.
  std::optional<Copy> half;
  std::optional<Im2colPlan> windows;  // Of a gather that TMA can do.
  // Where TMA cannot do it: the fill, laid out for a warpgroup, by cp.async where that can.
  Stmt by_threads;
};

// One for each fetch that a producer should take. The others are dropped from `fetches`.
std::vector<Delivery> choose_deliveries(Fetches& fetches, const Stmt& kernel, Site& site,
                                        Diagnostics& diagnostics);

// The tiles that the producer leaves, and that pipeline-loops may yet prefetch. Says of each other
// load in a pipelined loop why nothing does.
IdSet find_consumer_prefetches(const Fetches& taken, const Stmt& kernel, Site& site,
                               Diagnostics& diagnostics);
// The bytes of the narrowest cp.async in `stmt`; 16 if it has none.
int64_t narrowest_async_copy(const Stmt& stmt);

// Whether both blocks of a cluster fetch the same tile, as often and in the same order.
bool is_common(const Fetch& fetch, const Stmt& kernel);
// Empty if TMA can do every piece of a fill.
std::string tma_obstacle(const Stmt& fill, Site& site);

}  // namespace tirc::passes
