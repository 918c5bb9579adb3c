#pragma once

#include "ir/stmt.h"

namespace tirc::ir {

// Turns each store that copies an element, or else zero, from global to shared memory into a
// CpAsync of that one element. The pass lower-async-copies gives them a size that the GPU has.
Stmt with_asynchronous_copies(const Stmt& stmt);

}  // namespace tirc::ir
