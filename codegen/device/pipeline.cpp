#include "codegen/device/pipeline.h"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/BasicAliasAnalysis.h>
#include <llvm/Analysis/BlockFrequencyInfo.h>
#include <llvm/Analysis/BranchProbabilityInfo.h>
#include <llvm/Analysis/LastRunTrackingAnalysis.h>
#include <llvm/Analysis/LazyValueInfo.h>
#include <llvm/Analysis/MemoryDependenceAnalysis.h>
#include <llvm/Analysis/MemorySSA.h>
#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ProfileSummaryInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar/DCE.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/LoopPassManager.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/Mem2Reg.h>

#include "codegen/device/hoisting.h"

namespace tirc::codegen::device {
namespace {

template <class... Analyses, class Manager>
void add_analyses(Manager& manager) {
  (manager.registerPass([] { return Analyses(); }), ...);
}

llvm::FunctionPassManager passes_of(Pipeline pipeline) {
  llvm::FunctionPassManager passes;
  switch (pipeline) {
    case Pipeline::Promote:
      passes.addPass(llvm::PromotePass());
      passes.addPass(llvm::EarlyCSEPass());
      passes.addPass(llvm::DCEPass());
      break;
    case Pipeline::Settle:
      passes.addPass(llvm::EarlyCSEPass());
      passes.addPass(llvm::SimplifyCFGPass());
      break;
    case Pipeline::Scalarize:
      passes.addPass(llvm::SROAPass(llvm::SROAOptions::PreserveCFG));
      break;
    case Pipeline::Optimize:
      // Nothing here duplicates code. Loops are unrolled and unswitched before accesses are joined,
      // which needs facts about sizes and tensors that LLVM does not have.
      passes.addPass(llvm::SimplifyCFGPass());
      passes.addPass(llvm::InstCombinePass());
      passes.addPass(llvm::EarlyCSEPass(/*UseMemorySSA=*/true));
      passes.addPass(llvm::createFunctionToLoopPassAdaptor(BoundedLICM(),
                                                           /*UseMemorySSA=*/true));
      passes.addPass(llvm::SimplifyCFGPass());
      break;
  }
  return passes;
}

}  // namespace

void run(Pipeline pipeline, llvm::Module& module, llvm::TargetMachine& machine) {
  using namespace llvm;
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  ModuleAnalysisManager modules;
  add_analyses<PassInstrumentationAnalysis>(loops);
  add_analyses<PassInstrumentationAnalysis, ProfileSummaryAnalysis>(modules);
  add_analyses<PassInstrumentationAnalysis, AssumptionAnalysis, BasicAA, BlockFrequencyAnalysis,
               BranchProbabilityAnalysis, DominatorTreeAnalysis, LastRunTrackingAnalysis,
               LazyValueAnalysis, LoopAnalysis, MemoryDependenceAnalysis, MemorySSAAnalysis,
               OptimizationRemarkEmitterAnalysis, PostDominatorTreeAnalysis,
               ScalarEvolutionAnalysis, TargetLibraryAnalysis>(functions);
  functions.registerPass([&] { return machine.getTargetIRAnalysis(); });
  functions.registerPass([] {
    AAManager aliases;
    aliases.registerFunctionAnalysis<BasicAA>();
    return aliases;
  });
  loops.registerPass([&] { return FunctionAnalysisManagerLoopProxy(functions); });
  functions.registerPass([&] { return LoopAnalysisManagerFunctionProxy(loops); });
  functions.registerPass([&] { return ModuleAnalysisManagerFunctionProxy(modules); });

  FunctionPassManager passes = passes_of(pipeline);
  for (Function& function : module)
    if (!function.isDeclaration()) passes.run(function, functions);
}

}  // namespace tirc::codegen::device
