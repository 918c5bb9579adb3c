#pragma once

#include <cstddef>

#include "ir/function_ref.h"

namespace tirc::compiler {

// Calls `job` with 0 to count - 1, on a few threads whose stacks are deep enough for the
// recursive stages. Once all have ended, rethrows the first exception in that order.
void run_in_parallel(size_t count, FunctionRef<void(size_t)> job);

}  // namespace tirc::compiler
