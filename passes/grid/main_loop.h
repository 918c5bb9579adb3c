// The loop in which a block spends its time, and whether several blocks could share it.
//
//   total = 0                         before
//   for k in range(n):                the main loop, which carries nothing but `total`
//       copy(A[i, k], a); ...
//       gemm(a, b, total)
//   copy(total, C[i, j])              the epilogue
#pragma once

#include "passes/analysis/accesses.h"

namespace tirc::passes {

// A fragment that the loop only ever combines values into.
struct Accumulator {
  Storage storage;
  Op combine;
};

struct MainLoop {
  Stmts before;
  Stmt loop;
  Stmts epilogue;
  Stmt body;  // That these make up: the kernel's, or that of the branch that ends it.

  std::vector<Accumulator> accumulators;
  bool carries_only_accumulators = false;
  std::string split_obstacle;  // Empty if blocks can each take some of the iterations.

  // The iterations that block `rank` of `splits` takes.
  Stmt share(const Expr& rank, int splits) const;
  // `outer`, which holds `body`, with `rest` in place of the loop and the epilogue.
  Stmt replaced_in(const Stmt& outer, const Stmt& rest) const;
};

// The one outermost loop with GEMMs or, in a kernel without any, with tiles of tensors. Null if
// there are none, or several.
std::optional<MainLoop> find_main_loop(const Stmt& kernel, const Function& function);

}  // namespace tirc::passes
