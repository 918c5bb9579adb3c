#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// Puts a proxy fence between a thread's ordinary accesses and the barrier or arrival that hands
// their bytes to the async proxy. The kernel has all its barriers.
Stmt insert_proxy_fences(const Stmt& kernel, Site& site);

}  // namespace tirc::passes
