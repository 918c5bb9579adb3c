// Calls into CUDA source, and the code that Clang made of it.
#pragma once

#include "codegen/device/emitter.h"

namespace tirc::codegen::device {

llvm::Value* emit_imported_call(Emitter& emitter, const ir::Call& call, ir::Type type);

// Adds the wrappers that the module calls, and what they need. Throws at `location` if a function
// is declared and never defined.
void link_imported(llvm::Module& module, const std::string& bitcode, const Location& location);
// Whether this is an imported function that Clang could not inline, and so stays a function.
bool stays_a_function(const llvm::Function& function);

}  // namespace tirc::codegen::device
