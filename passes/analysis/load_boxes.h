// The box of a tensor that a load reaches over all the iterations of a Parallel loop.
//
//   for i, j in parallel(128, 64):              base  (first, 32 * k)
//       ... W[first + i, (64 * k + j) // 2]     steps (i, j // 2), from (0, 0) to (127, 31)
#pragma once

#include <optional>

#include "passes/analysis/accesses.h"

namespace tirc::passes {

// Of integers, by anything but a positive constant.
bool is_variable_division(const Expr& expr);
// Whether `index` could go wrong where it is evaluated without the conditions around it.
bool may_fault(const Expr& index, const Function& function);

// Each index is its base plus its step.
struct LoadBox {
  Exprs base;   // The same in all iterations, and safe to evaluate before the loop.
  Exprs steps;  // int32, of the loop's variables alone.
  Shape least, most;
  int64_t iterations = 1;  // That differ in the variables which the steps use.
};

// While it lives, the site's analyzer knows the ranges of the loop's variables.
class LoadBoxes {
 public:
  // Serial loops of constant length inside `loop` count as further axes of it.
  LoadBoxes(const Stmt& loop, Site& site);

  // Of a load in the loop. None if it follows no box, or if the loop may change what it reads.
  std::optional<LoadBox> of(const Load& load) const;

 private:
  Expr inlined(const Expr& expr) const { return substitute(expr, bindings_); }

  Site& site_;
  const Analyzer::Scope scope_;
  std::vector<std::pair<Var, int64_t>> axes_;
  Substitution bindings_;
  IdSet inner_vars_, changed_;
  bool is_understood_ = true;
};

}  // namespace tirc::passes
