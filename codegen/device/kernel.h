#pragma once

#include "codegen/device/annotations.h"
#include "ir/function.h"

namespace tirc::codegen::device {

// Adds `kernel` to `module`, unoptimised, and with calls to libdevice left undefined.
void emit_kernel(llvm::Module& module, const ir::DeviceFunction& kernel, const Target& target,
                 bool fast_math, Annotations& annotations);

}  // namespace tirc::codegen::device
