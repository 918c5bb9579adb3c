// How much of a kernel's schedule is left to the compiler.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// Whether the author has divided the threads or synchronises them by their own means.
bool is_scheduled_by_hand(const Stmt& kernel);
// Whether it starts asynchronous products or copies that only the author's own waits complete.
bool waits_by_hand(const Stmt& stmt);
// Whether the grid has no more blocks than the GPU has multiprocessors.
Expr is_one_wave(const Kernel& kernel, const Target& target);
// Whether a producer warp may be added.
bool can_specialize(const Stmt& kernel);

}  // namespace tirc::passes
