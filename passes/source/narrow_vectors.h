// Vectors of the types that the hardware lacks.
#pragma once

#include "ir/function.h"

namespace tirc::passes {

// Turns each into a vector of bytes, whose lanes are packed as they lie in memory.
void pack_narrow_vectors(ir::Module& module);

}  // namespace tirc::passes
