#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// Rewrites a consumer's loop of the form `first product; arithmetic; second product` so that the
// second product of one iteration runs on the tensor cores during the arithmetic of the next. Where
// there are three or more warpgroups they also take turns at issuing, so that one multiplies while
// the others compute.
class ProductOverlapper {
 public:
  ProductOverlapper(const Function& function, Var thread, int threads)
      : function_(function), thread_(std::move(thread)), warpgroups_(threads / kWarpgroupSize) {}

  // Gives `loop` back if it has another form.
  Stmt overlap(const Stmt& loop);
  // What the consumers run before any such loop.
  Stmt prologue(const Location& location) const;

 private:
  Stmt turn(Op op, const Expr& warpgroup, const Location& location) const;

  const Function& function_;
  Var thread_;
  int warpgroups_;
  bool takes_turns_ = false;
};

}  // namespace tirc::passes
