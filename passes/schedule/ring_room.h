// How much shared memory a pass may add to a kernel whose rings are yet to be made.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// Fewer bytes than this are not worth saving by a shallower ring.
inline constexpr int64_t kLargeTileBytes = 8192;

// With two stages of each tile that a loop of GEMMs loads, and no bytes shared between tiles.
int64_t double_buffered_bytes(const Stmt& kernel);
// Not if its blocks wait for each other, and several must share a multiprocessor to do so.
bool may_take_shared_memory(const Stmt& kernel, Site& site, const Target& target);
// The most that a kernel of `bytes` may grow to. It keeps the blocks that its author asked for,
// and a lone warpgroup keeps its second.
int64_t most_shared_bytes(const Stmt& kernel, int64_t bytes, Site& site, const Target& target);

}  // namespace tirc::passes
