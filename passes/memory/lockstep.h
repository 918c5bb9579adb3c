#pragma once

#include "passes/analysis/uniformity.h"

namespace tirc::passes {

// Whether all the threads of a set of `threads` meet at this statement.
bool is_barrier_of(const Stmt& stmt, int threads);
// Whether it talks to other threads of the block by the author's mbarriers or numbered barriers.
bool synchronizes_by_hand(const Stmt& stmt);
// Whether a barrier in this If or loop shows that the set goes through it together, though its
// condition looks as if it could differ.
bool runs_in_step(const Stmt& stmt, const Uniformity& uniformity, int threads);

// Takes all threads through each divergent branch or loop that needs a barrier inside it.
Stmt run_in_lockstep(const Stmt& kernel, Site& site);

}  // namespace tirc::passes
