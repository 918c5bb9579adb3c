#pragma once

#include <llvm/IR/Function.h>

namespace tirc::codegen::device {

// Has the float32 divisions by one value share its reciprocal. No result changes.
void share_divisors(llvm::Function& kernel);

}  // namespace tirc::codegen::device
