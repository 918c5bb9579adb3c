#pragma once

#include "passes/analysis/accesses.h"

namespace tirc::passes {

// Whether the loops around the Parallel loop at `site` may move the access by less than its own
// reach, so that the same elements pass to other threads.
bool slides(const Access& access, Site& site);

}  // namespace tirc::passes
