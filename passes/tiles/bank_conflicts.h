// How long shared memory takes over a warp's accesses to a tile, in each layout that it could have.
#pragma once

#include "passes/analysis/accesses.h"

namespace tirc::passes {

// What the first warp of a loop touches with one instruction.
class WarpAccess {
 public:
  // Null if data decides the elements. Variables from outside the loop count as 0.
  static std::optional<WarpAccess> of(const Access& access, const std::vector<Var>& vars,
                                      const Layout& loop, int64_t repeats);

  // Over the whole loop. A wavefront serves each of the 32 banks once.
  int64_t wavefronts(const Layout& tile) const;

 private:
  std::vector<Shape> elements_;  // Each lane's first.
  int element_bytes_ = 0;
  int run_ = 1;
  int64_t instructions_ = 0;
};

}  // namespace tirc::passes
