// Shortens the lives of shared tiles that carry nothing from one iteration to the next.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// Moves each tile's allocation into the one loop that uses it, if every iteration starts by
// overwriting the whole tile. Its bytes can then serve others in the rest of the iteration.
//
//   S = allocate(shared)                for k in range(n):
//   for k in range(n):          ->          S = allocate(shared)
//       copy(A[k], S); use(S)               copy(A[k], S); use(S)
Stmt sink_tiles_into_loops(const Stmt& kernel);

}  // namespace tirc::passes
