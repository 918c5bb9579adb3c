#pragma once

#include "ir/function.h"

namespace tirc::trace {

// Rewrites buffers of the types that the passes do not know. An emulated type becomes uint8 codes,
// two 4-bit ones to a byte with the first in its low half. A vector type becomes one more
// dimension.
void represent_types(ir::Function& function);

}  // namespace tirc::trace
