#pragma once

#include <llvm/IR/Function.h>

namespace tirc::codegen::device {

// Keeps the back end from taking a select for a minimum or a maximum where a zero's sign would
// change.
void protect_signed_zeros(llvm::Function& kernel);
// The same for InstCombine, before branches have become selects. The fences may go after it.
void fence_ties(llvm::Function& kernel);

}  // namespace tirc::codegen::device
