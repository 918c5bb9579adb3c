// The tcgen05 GEMMs that the author's threads issue themselves.
#pragma once

#include "passes/tensor/tensor_tiles.h"

namespace tirc::passes {

struct MovedAccumulators {
  Stmt prologue;  // For all of the block's threads; null if there is no such GEMM.
  Stmt body;
};

// A GEMM that has a barrier frees its shared operands there, so its wait is left until it is
// needed.
MovedAccumulators move_accumulators_in(const Stmt& body, const Var& thread, TensorSpace& space);

}  // namespace tirc::passes
