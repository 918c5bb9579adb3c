// Copies whose two sides may share memory.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// Where this holds, no element that the copy writes is read for another.
Expr needs_no_order(const Copy& copy);

// A copy of any length that needs no memory but a few registers.
bool can_sweep(const Copy& copy, Site& site);
Stmt copy_in_sweeps(const Copy& copy, const Location& location, Site& site);

}  // namespace tirc::passes
