// The consumers' end of a ring.
#pragma once

#include "passes/schedule/ring.h"

namespace tirc::passes {

// With a stage held back for the GEMMs in flight, fewer would leave nothing to fetch into.
inline constexpr int kShallowestCarryingRing = 3;

// In a body that is not yet scheduled, `ring.wait_until_full()` stands before the first statement
// that needs the tiles. Nothing names their stage or releases it.
struct Feed {
  Ring ring;
  std::vector<Storage> tiles;
  int64_t bytes = 0;  // Of one stage.
  int rank = 0;       // The producer fills the rings of a body in this order.
  // cp.async arrives by itself, which leaves its thread no moment to fence the tile for wgmma.
  bool fences_after_wait = false;
  // TMA writes through another proxy than ld.shared and ldmatrix read, and an arrival alone does
  // not keep it from overtaking such a read.
  bool fences_before_release = false;
};

}  // namespace tirc::passes
