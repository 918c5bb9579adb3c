#pragma once

#include "passes/declarations.h"

namespace tirc::passes {

// One index that is known only at run time would send a whole local array to memory. Where it costs
// less, the access chooses among the array's registers instead.
void select_registers(ir::Module& module, const PassContext& context);

}  // namespace tirc::passes
