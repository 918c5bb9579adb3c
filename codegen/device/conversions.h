#pragma once

#include <llvm/IR/Function.h>

#include "ir/target.h"

namespace tirc::codegen::device {

// Replaces conversions that run at an eighth of the rate of arithmetic, or take two instructions.
// No result changes. InstCombine would undo some, so this follows it.
void cheapen_conversions(llvm::Function& kernel, const Target& target);

}  // namespace tirc::codegen::device
