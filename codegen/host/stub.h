// The host stub as LLVM IR: the tables and functions that tirc/abi.h describes.
#pragma once

#include "codegen/host/signature.h"

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace tirc::codegen::host {

// Fills `module`, which has its triple and data layout, with the whole stub.
void build_stub(std::span<const HostEntry> entries, const ObjectOptions& options,
                llvm::Module& module);

// tirc_plan::run and tirc_plan::workspace_bytes.
llvm::Function* build_run(const Plan& plan, llvm::Module& module);
llvm::Function* build_workspace_bytes(const Plan& plan, llvm::Module& module);

// tirc_entry::describe and tirc_entry::infer.
llvm::Function* build_describe(const Signature& signature, llvm::Module& module);
llvm::Function* build_infer(const Signature& signature, llvm::Module& module);

}  // namespace tirc::codegen::host
