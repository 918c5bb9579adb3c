// Lowered kernels to PTX, through LLVM. Calls may run on several threads at once.
#pragma once

#include <string>
#include <string_view>

#include "ir/function.h"
#include "ir/target.h"

namespace tirc::codegen {

struct DeviceOptions {
  bool optimize = true;        // False for -O0.
  std::string libdevice_path;  // libdevice.10.bc; read only if a kernel needs it.
  std::string imported;        // Bitcode of the module's CUDA source, if a kernel calls it.
  bool names_folders =
      false;  // Of source files. Without them, every checkout gives the same bytes.
  // Each wgmma reads a copy of an A that is in registers, which leaves ptxas free to place it.
  bool copies_wgmma_operands = false;
};

// What a DeviceFunction is called in the PTX for `target`.
inline std::string kernel_symbol(std::string_view kernel, const Target& target) {
  return std::string(kernel) + "_" + target.name;
}

// One PTX module with every kernel of `module`, and line information. Throws CompileError for what
// the target cannot do, and InternalError for IR that is not lowered.
std::string emit_ptx(const ir::Module& module, const Target& target, const DeviceOptions& options);

// The LLVM IR that emit_ptx hands to LLVM's code generator.
std::string emit_device_llvm(const ir::Module& module, const Target& target,
                             const DeviceOptions& options);

}  // namespace tirc::codegen
