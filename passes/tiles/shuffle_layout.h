// Converts a fragment between two layouts by shuffles, where no element leaves its warp.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// A loop that copies `from` to `to`, which have one shape and these layouts. Null if an element
// must reach another warp, or if shared memory would be quicker.
Stmt shuffle_layout(const Storage& from, const Layout& held, const Storage& to,
                    const Layout& wanted, const Location& location);

}  // namespace tirc::passes
