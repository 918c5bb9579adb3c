#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// The layout for a Parallel loop of constant extents that no fragment constrains: the one in which
// its memory accesses coalesce and, if `vectorize`, are as wide as they can be.
Layout free_layout(const Parallel& loop, bool vectorize, Site& site);

}  // namespace tirc::passes
