#include "codegen/device/hoisting.h"

#include <llvm/Analysis/LoopIterator.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include <algorithm>

#include "codegen/device/memory.h"

namespace tirc::codegen::device {
namespace {

using llvm::Instruction;
using llvm::Value;

constexpr size_t kMostHoistedRegisters = 24;

// Only arithmetic on the thread's number counts. ptxas keeps the rest in a warp's uniform
// registers.
class ThreadDependence {
 public:
  bool holds(const Value* value) {
    const auto* instruction = llvm::dyn_cast<Instruction>(value);
    if (!instruction || llvm::isa<llvm::PHINode>(instruction)) return false;
    if (const auto known = known_.find(value); known != known_.end()) return known->second;
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(instruction);
    const bool depends =
        (call && call->getIntrinsicID() == llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x) ||
        (instruction->getType()->isIntOrPtrTy() &&
         llvm::any_of(instruction->operand_values(),
                      [&](const Value* each) { return holds(each); }));
    return known_[value] = depends;
  }

 private:
  llvm::DenseMap<const Value*, bool> known_;
};

// The invariant values that the rest of the loop uses, loaded ones included.
size_t registers_for_invariants(llvm::Loop& loop, const llvm::LoopInfo& loops) {
  llvm::SmallPtrSet<const Value*, 32> invariant, held;
  ThreadDependence thread;
  llvm::LoopBlocksRPO blocks(&loop);
  blocks.perform(&loops);
  for (llvm::BasicBlock* block : blocks) {
    for (Instruction& each : *block) {
      const auto is_invariant = [&](const Value* operand) {
        return loop.isLoopInvariant(operand) || invariant.contains(operand);
      };
      if (!llvm::isa<llvm::PHINode>(each) && !each.mayReadOrWriteMemory() &&
          llvm::all_of(each.operand_values(), is_invariant)) {
        invariant.insert(&each);
        continue;
      }
      if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&each);
          load && load->getPointerAddressSpace() == kGlobalSpace &&
          is_invariant(load->getPointerOperand()))
        held.insert(load);
      for (const Value* operand : each.operand_values()) {
        // A constant offset becomes part of the access.
        while (const auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(operand)) {
          if (!address->hasAllConstantIndices()) break;
          operand = address->getPointerOperand();
        }
        if (invariant.contains(operand) && thread.holds(operand)) held.insert(operand);
      }
    }
  }
  return held.size();
}

// Fewer where the warp has given up its registers.
size_t spare_registers(const llvm::Loop& loop, const llvm::DominatorTree& dominators) {
  constexpr size_t kForTheLoopItself = 20;
  const llvm::Function* release = llvm::Intrinsic::getDeclarationIfExists(
      loop.getHeader()->getModule(), llvm::Intrinsic::nvvm_setmaxnreg_dec_sync_aligned_u32);
  if (!release) return kMostHoistedRegisters;
  size_t spare = kMostHoistedRegisters;
  for (const llvm::User* user : release->users()) {
    const auto* call = llvm::cast<llvm::CallInst>(user);
    if (call->getFunction() == loop.getHeader()->getParent() &&
        dominators.dominates(call, loop.getHeader()))
      spare = std::min<size_t>(
          spare, llvm::cast<llvm::ConstantInt>(call->getArgOperand(0))->getZExtValue() -
                     kForTheLoopItself);
  }
  return spare;
}

}  // namespace

llvm::PreservedAnalyses BoundedLICM::run(llvm::Loop& loop, llvm::LoopAnalysisManager& analyses,
                                         llvm::LoopStandardAnalysisResults& results,
                                         llvm::LPMUpdater& updater) {
  if (registers_for_invariants(loop, results.LI) > spare_registers(loop, results.DT))
    return llvm::PreservedAnalyses::all();
  return llvm::LICMPass(llvm::LICMOptions()).run(loop, analyses, results, updater);
}

}  // namespace tirc::codegen::device
