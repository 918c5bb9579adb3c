// The one place where a Copy becomes loops over its elements.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// The loops that do a Copy; null for a plain one between global and shared memory, which the
// schedule and lower-copies take.
Stmt expand_copy(const Stmt& stmt, Site& site);

// For a pass that changes how elements are stored: expands each plain or atomic Copy that it picks.
void expand_copies(Module& module, FunctionRef<bool(const Copy&, Site&)> picks);

}  // namespace tirc::passes
