#pragma once

#include "ir/stmt.h"

namespace tirc::trace {

// A Parallel loop with barriers in its body becomes one loop for each stretch between them, so that
// every iteration finishes a stretch before any starts the next.
ir::Stmt split_at_barriers(const ir::Stmt& loop);

}  // namespace tirc::trace
