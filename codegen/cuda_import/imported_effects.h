// What the functions of the CUDA source do, read from the code that Clang made of them.
#pragma once

#include <string>

#include "ir/function.h"

namespace tirc::codegen {

// Lists in the module's options each called function that touches only what its arguments point
// at, and fixes the launch of each kernel whose calls can tell how it was launched. `bitcode` is
// what compile_cuda_source gave for this module.
void record_imported_effects(ir::Module& module, const std::string& bitcode);
// Whether `bitcode` has a wrapper for every call in the module's kernels.
bool serves_every_call(const std::string& bitcode, const ir::Module& module);

}  // namespace tirc::codegen
