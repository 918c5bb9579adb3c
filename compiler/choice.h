// Chooses among a kernel's @autotune configurations, or those of --try, with no GPU.
#pragma once

#include "compiler/pass_runner.h"

namespace tirc::compiler {

// Loads the configuration that the cost model finds fastest, or with dynamic sizes the few that are
// fastest somewhere, and gives the result to `lower`. What fails there gives way to the next best.
// If nothing compiles, `build` has the errors of the first.
void lower_best_choice(const Options& options, Build& build,
                       FunctionRef<void(Overflow, Build&)> lower);

}  // namespace tirc::compiler
