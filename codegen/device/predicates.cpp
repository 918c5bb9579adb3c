// The back end assumes one condition register, so it splits the select of a mask:
//
//   a || b || c ? -inf : x      ->      a ? -inf : (b ? -inf : (c ? -inf : x))
//
// But a GPU's comparison joins another predicate at no cost, which leaves one select in place of
// three. So the condition passes through a move that LLVM cannot see into, and that ptxas drops.
#include "codegen/device/predicates.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

namespace tirc::codegen::device {
namespace {

// Between two variables, as in a search, the terms are shared and ptxas runs out of predicates.
bool is_mask(const llvm::SelectInst& select) {
  return llvm::isa<llvm::ConstantFP>(select.getTrueValue()) ||
         llvm::isa<llvm::ConstantFP>(select.getFalseValue());
}

}  // namespace

void keep_compound_conditions(llvm::Function& kernel) {
  llvm::Type* flag = llvm::Type::getInt1Ty(kernel.getContext());
  auto* move = llvm::InlineAsm::get(llvm::FunctionType::get(flag, {flag}, false),
                                    "mov.pred $0, $1;", "=b,b", /*hasSideEffects=*/false);
  for (llvm::Instruction& each : llvm::instructions(kernel)) {
    auto* select = llvm::dyn_cast<llvm::SelectInst>(&each);
    if (!select || !is_mask(*select)) continue;
    llvm::Value* condition = select->getCondition();
    if (condition->getType() == flag && condition->hasOneUse() &&
        llvm::PatternMatch::match(condition, llvm::PatternMatch::m_LogicalOp()))
      select->setCondition(llvm::IRBuilder<>(select).CreateCall(move, {condition}));
  }
}

}  // namespace tirc::codegen::device
