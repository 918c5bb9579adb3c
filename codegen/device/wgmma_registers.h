// Copies and clears the registers of wgmma where ptxas would otherwise misallocate them, or give up
// and run every wgmma alone.
#pragma once

#include <llvm/IR/Function.h>

namespace tirc::codegen::device {

// With `copies_all`, every register of every A operand is copied.
void separate_wgmma_registers(llvm::Function& function, bool copies_all);

}  // namespace tirc::codegen::device
