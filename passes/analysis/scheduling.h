// How much of a kernel's schedule is left to the compiler.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// Whether the author synchronises roles of threads by their own means.
bool has_own_roles(const Stmt& kernel);
// That, or its blocks meet at a barrier of the grid.
bool is_scheduled_by_hand(const Stmt& kernel);
// Whether it starts asynchronous GEMMs or copies that only the author's own waits complete.
bool waits_by_hand(const Stmt& stmt);
// Whether this is a loop whose trips are not known when it starts.
bool may_end_early(const Stmt& stmt);
// Whether the grid has no more blocks than the GPU has multiprocessors.
Expr is_one_wave(const Kernel& kernel, const Target& target);
// Whether each trip of `loop` runs another of the author's blocks. A persistent kernel's outermost
// loop need not: the first or last tile may have been peeled off.
bool is_loop_over_tiles(const Stmt& loop, const Kernel& kernel);
// Whether a producer warp may be added.
bool can_specialize(const Stmt& kernel, const Target& target);

}  // namespace tirc::passes
