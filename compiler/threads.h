#pragma once

#include <cstddef>

#include "ir/function_ref.h"

namespace tirc::compiler {

// Stacks are only address space until used, but together they must fit a cap of a few gigabytes.
inline constexpr size_t kFewThreads = 6;

// Calls `job` with 0 to count - 1, on threads whose stacks are deep enough for the
// recursive stages. Once all have ended, rethrows the first exception in that order.
// There are no more threads than cores, nor than `most_threads` unless that is 0.
void run_in_parallel(size_t count, FunctionRef<void(size_t)> job,
                     size_t most_threads = kFewThreads);

}  // namespace tirc::compiler
