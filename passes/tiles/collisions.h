// Finds iterations of a Parallel loop in which one reads the element that another writes.
#pragma once

#include "passes/analysis/loop_accesses.h"

namespace tirc::passes {

struct IterationCollision {
  std::set<size_t> axes;   // Along which two such iterations differ; none if none were found.
  bool is_certain = true;  // Otherwise data decides whether both accesses happen.
  // Whether a reader comes after its writer, when the iterations are taken in order.
  bool reads_later = false;
};

// By trying the iterations, for a few values of what the loop at `site` takes from outside.
// `written_first` leaves out a reader that has itself just written the element.
IterationCollision find_collision(const Stmt& loop, const LoopAccess& write, const LoopAccess& read,
                                  bool written_first, Site& site);

}  // namespace tirc::passes
