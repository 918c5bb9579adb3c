// What order-iterations leaves for when the layouts are known.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// The Parallel loop at `site`, with each axis along which it updates one element made serial.
Stmt serialize_updates(const Stmt& loop, Site& site, Diagnostics& diagnostics);

}  // namespace tirc::passes
