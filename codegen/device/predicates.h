#pragma once

#include <llvm/IR/Function.h>

namespace tirc::codegen::device {

// Keeps one select on a compound condition from becoming a select for each of its terms.
void keep_compound_conditions(llvm::Function& kernel);

}  // namespace tirc::codegen::device
