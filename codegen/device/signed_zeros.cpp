// The back end makes min.f32 of `x < 0 ? x : 0`. For x = -0 the select gives +0 and the minimum -0.
// InstCombine likewise forgets which arm a tie takes, when it moves a cast out of such a select.
// Both do so only if the comparison has the select's own operands, so one of those gets a fence,
// which costs no instruction.
#include "codegen/device/signed_zeros.h"

#include <llvm/Analysis/SimplifyQuery.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

namespace tirc::codegen::device {
namespace {

namespace patterns = llvm::PatternMatch;

void fence_operand(llvm::FCmpInst& comparison) {
  llvm::Use& operand =
      comparison.getOperandUse(llvm::isa<llvm::Constant>(comparison.getOperand(0)) ? 1 : 0);
  operand.set(llvm::IRBuilder<>(&comparison).CreateArithmeticFence(operand, operand->getType()));
}

bool may_change_sign(llvm::SelectInst& select) {
  llvm::Value *left = nullptr, *right = nullptr;
  const llvm::SelectPatternFlavor flavor = llvm::matchSelectPattern(&select, left, right).Flavor;
  if (flavor != llvm::SPF_FMINNUM && flavor != llvm::SPF_FMAXNUM) return false;
  for (llvm::Value* each : {left, right})
    if (patterns::match(each, patterns::m_NonZeroFP())) return false;
  // Between the two zeros, a maximum takes the positive one. So does `x > 0 ? x : 0`.
  const bool ties_are_true =
      llvm::cast<llvm::FCmpInst>(select.getCondition())->getPredicate() & llvm::CmpInst::FCMP_OEQ;
  llvm::Value* of_ties = ties_are_true ? select.getTrueValue() : select.getFalseValue();
  return flavor == llvm::SPF_FMINNUM || !patterns::match(of_ties, patterns::m_PosZeroFP());
}

}  // namespace

void protect_signed_zeros(llvm::Function& kernel) {
  for (llvm::Instruction& each : llvm::instructions(kernel)) {
    auto* select = llvm::dyn_cast<llvm::SelectInst>(&each);
    auto* comparison = select ? llvm::dyn_cast<llvm::FCmpInst>(select->getCondition()) : nullptr;
    if (comparison && may_change_sign(*select)) fence_operand(*comparison);
  }
}

// LLVM sees a minimum or a maximum only where one side is no NaN.
void fence_ties(llvm::Function& kernel) {
  const llvm::SimplifyQuery query(kernel.getDataLayout());
  const auto is_number = [&](llvm::Value* each) { return llvm::isKnownNeverNaN(each, query); };
  const auto is_not_zero = [](llvm::Value* each) {
    return patterns::match(each, patterns::m_NonZeroFP());
  };
  for (llvm::Instruction& each : llvm::instructions(kernel)) {
    auto* comparison = llvm::dyn_cast<llvm::FCmpInst>(&each);
    if (comparison && !comparison->isCommutative() &&
        llvm::any_of(comparison->operand_values(), is_number) &&
        llvm::none_of(comparison->operand_values(), is_not_zero))
      fence_operand(*comparison);
  }
}

}  // namespace tirc::codegen::device
