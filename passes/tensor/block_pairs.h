// Two blocks whose tiles lie one above the other multiply by the same B. As a pair, each loads half
// of its columns, and one tcgen05 instruction works for both.
#pragma once

#include "passes/analysis/fetches.h"

namespace tirc::passes {

// The axis of the author's grid along which neighbours would make such pairs, or -1.
int choose_pairing_axis(const Stmt& kernel, Site& site);
// A kernel in clusters of two, with each B cut to the block's half; null if that cannot be done.
Stmt with_halves_of_b(const Stmt& kernel, const Fetches& fetches);

}  // namespace tirc::passes
