// Turns a hand-written producer and consumer back into one sequence of tile statements.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// `kernel` without its roles and mbarriers. Null unless that is proved to give a result that the
// kernel itself could give.
Stmt merge_roles(const Stmt& kernel, const Function& function);

}  // namespace tirc::passes
