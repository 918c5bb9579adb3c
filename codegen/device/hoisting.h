// LLVM's LICM, for the loops that have registers for what it would hoist.
//
// Each value that is hoisted takes a register throughout the loop. The loop of an attention's
// backward pass has some fifty addresses of swizzled tiles, each one instruction from a common
// base. Hoisted, they are spilled; left in the loop, ptxas hoists as many as fit.
#pragma once

#include <llvm/Transforms/Scalar/LICM.h>

namespace tirc::codegen::device {

class BoundedLICM : public llvm::PassInfoMixin<BoundedLICM> {
 public:
  llvm::PreservedAnalyses run(llvm::Loop& loop, llvm::LoopAnalysisManager& analyses,
                              llvm::LoopStandardAnalysisResults& results,
                              llvm::LPMUpdater& updater);
};

}  // namespace tirc::codegen::device
