// Compiles a module's CUDA source. Clang runs in a program of its own, tirc-cuda-import, so that
// kernels without CUDA source neither load nor carry it.
#pragma once

#include <string>

#include "codegen/toolkit/toolkit.h"
#include "ir/function.h"

namespace tirc::codegen {

bool calls_cuda_source(const ir::Module& module);

// LLVM bitcode that defines the wrapper of each CallExtern. Clang's errors go to `diagnostics`, and
// the user's headers that were read are added to `files`.
std::string compile_cuda_source(const ir::Module& module, const Target& target,
                                const toolkit::Toolkit& toolkit, Diagnostics& diagnostics,
                                std::vector<std::string>& files);

}  // namespace tirc::codegen
