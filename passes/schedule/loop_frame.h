// Cuts a loop's body into the part that holds its GEMMs and the control flow around that.
//
//   for k in range(n):
//       page = Pages[k]                 # head
//       if page < 0: break              # head
//       if Mask[k]:                     # guard
//           gemm(q, k_tile, scores)     # core
//           ...
//       count += 1                      # tail
//
// The passes through the core are the iterations that a plan overlaps.
#pragma once

#include "passes/schedule/choose_plan.h"

namespace tirc::passes {

struct LoopFrame {
  Stmt loop;
  Stmts head, core, tail;
  Stmt guard;  // An If with no else, or null.

  // Null if the loop has no such core.
  static std::optional<LoopFrame> of(const Stmt& loop, const KernelFacts& facts);

  // Whether the loop's variable counts the passes through the core.
  bool is_counted() const { return loop.as<For>() && head.empty() && tail.empty() && !guard; }
  Stmt with_core(const Stmt& new_core) const;
  // Why an iteration must end before the next starts, with where that shows; null if it need not.
  std::optional<Diagnostic> find_obstacle(const StepGraph& graph, const KernelFacts& facts) const;
  // Where there is no obstacle.
  Freedom freedom(const StepGraph& graph, const Function& function) const;
};

// Whether the storage of an allocation in `body` may be kept from one iteration to the next.
bool may_outlast_iteration(const Allocate& allocate, const Stmt& body);

}  // namespace tirc::passes
