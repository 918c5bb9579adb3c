#pragma once

namespace llvm {
class Module;
}

namespace tirc::codegen {

// Gives a register of its own to each input of inline assembly that the assembly may write.
void copy_written_inputs(llvm::Module& module);

}  // namespace tirc::codegen
