// The work of the pass split-rows, for a kernel that is made after it has run.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// `kernel` itself where that gains nothing or is not possible. It typically has `blocks`.
Stmt with_fewer_rows(const Stmt& kernel, int64_t blocks, Site& site, const Target& target);

}  // namespace tirc::passes
