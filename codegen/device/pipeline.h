// Runs LLVM's function passes, with just the analyses that they need. A PassBuilder would link in
// every pass that LLVM has, and start-up would pay for it.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

namespace tirc::codegen::device {

enum class Pipeline {
  Promote,    // Turns cells into values, and drops what is common or dead.
  Settle,     // Folds the branches that constants decide.
  Scalarize,  // Puts arrays back in registers.
  Optimize,
};

void run(Pipeline pipeline, llvm::Module& module, llvm::TargetMachine& machine);

}  // namespace tirc::codegen::device
