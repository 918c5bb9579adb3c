// How a kernel comes by its tensor memory.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// The first warp takes one allocation for the whole kernel, whose address `base` gets, and gives it
// back at the end. A pair of blocks does both together. All threads meet before the body starts.
Stmt with_tensor_memory(const Stmt& stmt, const Var& base, int64_t columns, const Location& at);

}  // namespace tirc::passes
