#pragma once

#include "passes/analysis/accesses.h"

namespace tirc::passes {

// The elements that one step of `var` moves, if several steps can share a wide access; else 0.
int short_stride(const Access& access, const Var& var, Analyzer& analyzer);

// The layout for a Parallel loop of constant extents that no fragment constrains: the one in which
// its memory accesses coalesce and, if `vectorize`, are as wide as they can be.
Layout free_layout(const Parallel& loop, bool vectorize, Site& site);

}  // namespace tirc::passes
