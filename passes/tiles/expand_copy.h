#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// The loops that do a Copy; null for a plain one between global and shared memory, which the
// schedule and lower-copies take.
Stmt expand_copy(const Stmt& stmt, Site& site, const PassContext& context);

}  // namespace tirc::passes
