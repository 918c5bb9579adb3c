#include "codegen/device/wgmma_registers.h"

#include <fmt/format.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>

namespace tirc::codegen::device {
namespace {

bool is_assembly(const llvm::Value* value, llvm::StringRef instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(value);
  return call && call->isInlineAsm() &&
         llvm::cast<llvm::InlineAsm>(call->getCalledOperand())
             ->getAsmString()
             .starts_with(instruction);
}

// The operand of the fence that a register has passed through; null if it has not.
llvm::Use* before_fence(llvm::Value* value) {
  auto* member = llvm::dyn_cast<llvm::ExtractValueInst>(value);
  if (!member || !is_assembly(member->getAggregateOperand(), "wgmma.fence")) return nullptr;
  return &llvm::cast<llvm::CallInst>(member->getAggregateOperand())
              ->getArgOperandUse(member->getIndices()[0]);
}

// ptxas sees through a mov, but not a prmt. The bytes that are not selected, `tag`, keep it from
// merging the copies of one value.
void copy_register(llvm::Use& use, int tag) {
  llvm::Type* type = use->getType();
  auto* copy = llvm::InlineAsm::get(llvm::FunctionType::get(type, {type}, false),
                                    fmt::format("prmt.b32 $0, $1, {}, 0x3210;", tag), "=r,r", true);
  use.set(llvm::IRBuilder<>(llvm::cast<llvm::Instruction>(use.getUser()))
              .CreateCall(copy, {use.get()}));
}

// Whether `value` only retypes a variable of the loop that some iteration may leave as it is.
bool may_last_an_iteration(llvm::Value* value, const llvm::Loop& loop) {
  const auto* retyped = llvm::dyn_cast<llvm::BitCastInst>(value);
  llvm::SmallVector<const llvm::Value*> open;
  if (retyped) open.push_back(retyped->getOperand(0));
  llvm::SmallPtrSet<const llvm::Value*, 4> seen;
  while (!open.empty()) {
    const auto* phi = llvm::dyn_cast<llvm::PHINode>(open.pop_back_val());
    if (!phi || !loop.contains(phi)) continue;
    if (!seen.insert(phi).second) return true;
    llvm::append_range(open, phi->incoming_values());
  }
  return false;
}

// ptxas 13.0 may give the registers of a wgmma's A to a later wgmma of the loop, though the next
// iteration reads them again. So each iteration copies them.
// So is a constant copied, such as a masked part of A: it may share its register with the zeros of
// an accumulator, and ptxas then runs every wgmma alone.
void copy_carried_operands(llvm::Function& function, bool copies_all) {
  llvm::SmallVector<llvm::Use*> operands;  // Of the fences that A's registers pass through.
  for (llvm::Instruction& each : llvm::instructions(function)) {
    if (!is_assembly(&each, "wgmma.mma_async")) continue;
    const unsigned accumulators = each.getType()->getStructNumElements();
    for (llvm::Value* value : llvm::drop_begin(each.operand_values(), accumulators))
      if (llvm::Use* use = before_fence(value)) operands.push_back(use);
  }
  if (operands.empty()) return;
  const llvm::DominatorTree dominators(function);
  const llvm::LoopInfo loops(dominators);
  int constants = 0;
  for (llvm::Use* operand : operands) {
    auto* fence = llvm::cast<llvm::Instruction>(operand->getUser());
    const llvm::Loop* loop = loops.getLoopFor(fence->getParent());
    llvm::Value* value = operand->get();
    const bool is_carried =
        loop && (loop->isLoopInvariant(value) || llvm::isa<llvm::PHINode>(value) ||
                 may_last_an_iteration(value, *loop));
    if (!copies_all && !is_carried && !llvm::isa<llvm::Constant>(value)) continue;
    copy_register(*operand, llvm::isa<llvm::Constant>(value) ? ++constants : 0);
  }
}

// A mask by columns gives the rows of an accumulator one value between them. If that comes round a
// loop, ptxas copies it only after the fence, and then runs every wgmma alone.
void copy_shared_accumulators(llvm::Function& function) {
  for (llvm::Instruction& each : llvm::instructions(function)) {
    if (!is_assembly(&each, "wgmma.mma_async")) continue;
    llvm::SmallDenseMap<const llvm::Value*, int> uses;
    for (unsigned index = 0; index < each.getType()->getStructNumElements(); ++index) {
      llvm::Use* use = before_fence(each.getOperand(index));
      if (use && llvm::isa<llvm::PHINode>(use->get())) ++uses[use->get()];
    }
    int copies = 0;
    for (unsigned index = 0; index < each.getType()->getStructNumElements(); ++index) {
      llvm::Use* use = before_fence(each.getOperand(index));
      if (use && uses.lookup(use->get()) > 1) copy_register(*use, ++copies);
    }
  }
}

// Its scale-d is 0. That follows the last register, and the selector of a sparse one.
bool overwrites_accumulator(const llvm::CallInst& wgmma) {
  const llvm::StringRef text =
      llvm::cast<llvm::InlineAsm>(wgmma.getCalledOperand())->getAsmString();
  return text.rsplit('$').second.split(", ").second.starts_with(text.contains(".sp.") ? "0, 0"
                                                                                      : "0");
}

// Whether it is a GEMM's result on one path, and computed on another.
bool is_partly_computed(const llvm::Value* value) {
  const auto* phi = llvm::dyn_cast<llvm::PHINode>(value);
  const auto is_result = [](const llvm::Value* each) {
    const auto* member = llvm::dyn_cast<llvm::ExtractValueInst>(each);
    return member && is_assembly(member->getAggregateOperand(), "wgmma.");
  };
  return phi && llvm::any_of(phi->incoming_values(), is_result) &&
         llvm::any_of(phi->incoming_values(), [&](const llvm::Value* each) {
           return !is_result(each) && !llvm::isa<llvm::Constant, llvm::PHINode>(each);
         });
}

// A wgmma that overwrites its accumulator still names the old values. If only the peeled iteration
// has changed those, as a mask does, ptxas finds no registers that suit both and runs every wgmma
// alone. So it is given zeros, which ptxas drops.
void forget_overwritten_values(llvm::Function& function) {
  for (llvm::Instruction& each : llvm::instructions(function)) {
    if (!is_assembly(&each, "wgmma.mma_async") ||
        !overwrites_accumulator(llvm::cast<llvm::CallInst>(each)))
      continue;
    llvm::SmallVector<llvm::Use*> old;
    for (unsigned index = 0; index < each.getType()->getStructNumElements(); ++index)
      if (llvm::Use* use = before_fence(each.getOperand(index));
          use && each.getOperand(index)->hasOneUse())
        old.push_back(use);
    if (llvm::any_of(old, [](const llvm::Use* use) { return is_partly_computed(use->get()); }))
      for (llvm::Use* use : old) use->set(llvm::Constant::getNullValue(use->get()->getType()));
  }
}

}  // namespace

void separate_wgmma_registers(llvm::Function& function, bool copies_all) {
  forget_overwritten_values(function);
  copy_shared_accumulators(function);
  copy_carried_operands(function, copies_all);
}

}  // namespace tirc::codegen::device
