#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// A loop that fills shared memory `stages - 1` iterations ahead, by cp.async where the target has
// it. Every iteration commits one group, fill or no fill, so the count to wait for never changes.
struct StagedLoop {
  Var var;
  Expr trips;  // The loop does not change it.
  int stages = 2;
  // Iteration k of both uses version k % stages.
  Stmt fill;
  Stmt consume;
  bool repeated = false;  // By a loop around it.
  bool read_by_async_proxy = false;
  // Stores what `fill` has left in registers. It follows `consume`, which hides the loads' latency.
  Stmt finish_fill;
  // How many of `consume`'s statements precede `fill`.
  size_t statements_before_fill = 0;

  Stmt build(const Location& location, const Target& target) const;
};

}  // namespace tirc::passes
