// The one place where a Copy becomes loops over its elements.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// The loops that do a Copy; null for a plain one between global and shared memory, which the
// schedule and lower-copies take.
Stmt expand_copy(const Stmt& stmt, Site& site);

// For a pass that changes how elements are stored: expands each plain or atomic Copy that it picks.
void expand_copies(Module& module, FunctionRef<bool(const Copy&, Site&)> picks);

// Where a copy between two parameters has no order that is right if they overlap, makes a call in
// which they do fail. It must precede expand_copy.
void keep_unordered_copies_apart(Module& module);

}  // namespace tirc::passes
