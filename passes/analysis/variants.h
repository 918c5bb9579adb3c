// A kernel with dynamic sizes may have a fast variant, and a fallback for the sizes that are left.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// Runs `kernel` in two variants, of which the first may assume `condition`.
Stmt with_fallback(const Stmt& kernel, const Expr& condition);
// Says why `kernel` does not get a faster form. What only a fallback lacks is marked as such.
void remark_on(const Stmt& kernel, const Location& location, const std::string& message,
               Diagnostics& diagnostics);

}  // namespace tirc::passes
