// Decides a mask for a whole tile: `j <= first + i` holds throughout if it does at i = 0, j = 127.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// A test of the tile's corners that implies `condition == wanted` in every iteration; null if none.
Expr holds_throughout(const Expr& condition, bool wanted, const Parallel& loop, Analyzer& analyzer);

}  // namespace tirc::passes
