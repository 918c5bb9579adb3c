#pragma once

#include "ir/function.h"

namespace tirc::passes {

// Makes the SyncThreads that every role of the block reaches, each in its own thread set, one
// barrier of the whole block.
ir::Stmt join_role_barriers(const ir::Stmt& kernel, const ir::FunctionOptions& options);

}  // namespace tirc::passes
