#pragma once

#include "ir/function.h"

namespace tirc::passes {

// A tile statement or a loop evaluates its origins and extents once, but later passes repeat them.
// This names, ahead of it, those that its own stores could change.
ir::Stmt name_operands(const ir::Stmt& stmt, const ir::Function& function);

}  // namespace tirc::passes
