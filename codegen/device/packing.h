#pragma once

#include <llvm/IR/Function.h>

#include "ir/target.h"

namespace tirc::codegen::device {

// Where narrow floats are packed into a register, computes them two at a time instead. Expects
// registers in SSA form, no dead code, and vectors still built the way that Emitter builds them.
void pair_lanes(llvm::Function& kernel, const Target& target);

}  // namespace tirc::codegen::device
