// The loops of a kernel that do nothing but fetch tiles and multiply them, into sums that start at
// zero. Other warps than the author's can run such a loop whole.
#pragma once

#include "passes/analysis/effects.h"

namespace tirc::passes {

struct MainLoop {
  Var marker;  // Of a loop of one iteration that stands around it.
  StorageSet sums;
  bool repeats = false;
};

struct MainLoops {
  Stmt kernel;  // With the markers.
  std::vector<MainLoop> loops;
  // Unless it is empty, why the GEMM at `location` is in no such loop.
  std::string obstacle;
  Location location;

  const MainLoop* find(const Stmt& stmt) const;
};

MainLoops find_main_loops(const Stmt& kernel, const Function& function);

}  // namespace tirc::passes
