// The limits that only a finished kernel can be held to. Each check throws CompileError.
#pragma once

#include "codegen/toolkit/ptxas_log.h"
#include "ir/function.h"
#include "ir/target.h"

namespace tirc::compiler {

void check_parameter_bytes(const ir::DeviceFunction& kernel);

// ptxas keeps to the hardware's limits, but knows nothing of --limit or of dynamic shared memory.
void check_resources(const ir::DeviceFunction& kernel, const toolkit::KernelResources& used,
                     int64_t dynamic_shared_bytes, const Target& target);

}  // namespace tirc::compiler
