#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// A Reduce from one whole fragment to another, with the loops that lead there and back; or plain
// loops, for local arrays.
Stmt expand_reduce(const Stmt& stmt, Site& site);
// Parallel loops over shared memory.
Stmt expand_scan(const Stmt& stmt, Site& site);

}  // namespace tirc::passes
