#pragma once

#include "passes/analysis/accesses.h"

namespace tirc::passes {

// Whether an element may pass to another thread between two runs of the Parallel loop at `site`.
// It does not if one iteration has it, that iteration keeps its thread, and the loops around move
// the access by no less than its own reach.
bool slides(const Access& access, Site& site);

}  // namespace tirc::passes
