#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// Moves the wait that follows each wgmma product down to the first statement that needs it, within
// its own body. The release of a ring's stage goes along.
Stmt with_delayed_waits(const Stmt& consumer, const Function& function);

}  // namespace tirc::passes
