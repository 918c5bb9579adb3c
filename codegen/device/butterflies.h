#pragma once

#include <llvm/IR/Function.h>

#include "ir/target.h"

namespace tirc::codegen::device {

// Turns the five shuffles that reduce a whole warp into one redux.sync, where no result changes.
void shorten_butterflies(llvm::Function& kernel, const Target& target);

}  // namespace tirc::codegen::device
