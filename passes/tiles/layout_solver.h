// Chooses layouts for a kernel's fragments and for the loops that touch them.
#pragma once

#include "passes/analysis/allocations.h"
#include "passes/analysis/fragment_access.h"

namespace tirc::passes {

// A statement that touches fragments, run by its whole thread set: a Parallel loop, or scalar code,
// which counts as a loop of one iteration that every thread repeats.
struct FragmentUser {
  Stmt stmt;
  std::vector<FragmentAccess> accesses;
  Layout free;  // Its layout if no fragment decides it.
  std::optional<Layout> layout;
  int priority = 0;        // Among loops of one size, the highest is the first to choose freely.
  bool repeatable = true;  // Whether several threads may run the same iteration.
};

struct LayoutProblem {
  std::vector<FragmentUser> users;
  std::vector<Reduce> reductions;
  LayoutMap fragments;

  // Gives every user a layout, and every fragment that some user can decide.
  void solve();
  // The fragments that `user` cannot reach in registers if it has the layout `loop`.
  std::vector<Storage> misfits(const FragmentUser& user, const Layout& loop) const;
};

}  // namespace tirc::passes
