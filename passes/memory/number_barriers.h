#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// Replaces each SyncThreads by a barrier of just its thread set, whose id the author does not use.
Stmt number_barriers(const Stmt& kernel, Site& site);

}  // namespace tirc::passes
