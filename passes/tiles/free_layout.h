#pragma once

#include "passes/analysis/accesses.h"
#include "passes/analysis/addressing.h"

namespace tirc::passes {

// Of a thread's run, in its widest type. So a tile of halves that becomes floats is still read 16
// bytes at a time.
inline constexpr int kLongestRunBytes = 2 * kWidestAccessBytes;

// The elements that one step of `var` moves, if several steps can share a wide access; else 0.
int short_stride(const Access& access, const Var& var, Analyzer& analyzer);

// The layout for a Parallel loop of constant extents that no fragment constrains: the one in which
// its memory accesses coalesce and, if `vectorize`, are as wide as they can be.
Layout free_layout(const Parallel& loop, bool vectorize, Site& site);

}  // namespace tirc::passes
