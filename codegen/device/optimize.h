#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include "codegen/device/device.h"

namespace tirc::codegen::device {

// Readies the kernels of `module` for LLVM's code generator: registers in SSA form, narrow lanes
// paired, and libdevice inlined. Unless `options` say not to, it also cleans up after all that.
void optimize(llvm::Module& module, llvm::TargetMachine& machine, const Target& target,
              const DeviceOptions& options, bool fast_math);

}  // namespace tirc::codegen::device
