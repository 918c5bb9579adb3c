#include "codegen/device/conversions.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

namespace tirc::codegen::device {
namespace {

using llvm::Instruction;
using llvm::Value;

// A bfloat16 is the high half of its float32. Where subnormals are flushed, the arithmetic that
// takes the result flushes it.
Value* widen_bfloat16(llvm::IRBuilder<>& builder, Value* narrow, const Target& target) {
  const auto* rounding = llvm::dyn_cast<llvm::FPTruncInst>(narrow);
  if (rounding && rounding->getSrcTy()->isFloatTy() && target.capability >= 80)
    return builder.CreateIntrinsic(
        llvm::Intrinsic::nvvm_ff2bf16x2_rn,
        {rounding->getOperand(0), llvm::ConstantFP::getZero(builder.getFloatTy())});
  auto* lane = llvm::dyn_cast<llvm::ExtractElementInst>(narrow);
  const auto* index = lane ? llvm::dyn_cast<llvm::ConstantInt>(lane->getIndexOperand()) : nullptr;
  const unsigned lanes =
      index ? llvm::cast<llvm::FixedVectorType>(lane->getVectorOperandType())->getNumElements() : 1;
  if (lanes % 2 != 0)
    return builder.CreateShl(builder.CreateZExt(builder.CreateBitCast(narrow, builder.getInt16Ty()),
                                                builder.getInt32Ty()),
                             16);
  llvm::Type* word = builder.getInt32Ty();
  Value* pair = builder.CreateBitCast(
      lane->getVectorOperand(), lanes == 2 ? word : llvm::FixedVectorType::get(word, lanes / 2));
  if (lanes > 2) pair = builder.CreateExtractElement(pair, index->getZExtValue() / 2);
  return index->getZExtValue() % 2 == 0 ? builder.CreateShl(pair, 16)
                                        : builder.CreateAnd(pair, 0xffff0000);
}

// Around 1.5 * 2^23, float32 counts in ones: adding to its bits adds to its value.
Value* short_to_float32(llvm::IRBuilder<>& builder, Value* integer, bool is_signed) {
  Value* anchor = llvm::ConstantFP::get(builder.getFloatTy(), 0x1.8p23);
  Value* sum = builder.CreateAdd(builder.CreateIntCast(integer, builder.getInt32Ty(), is_signed),
                                 builder.CreateBitCast(anchor, builder.getInt32Ty()));
  return builder.CreateFSub(builder.CreateBitCast(sum, builder.getFloatTy()), anchor);
}

// Null if the instruction stays.
Value* cheaper(Instruction& each, const Target& target) {
  if (!llvm::isa<llvm::CastInst>(each) || !each.getType()->isFloatTy()) return nullptr;
  llvm::IRBuilder<> builder(&each);
  Value* source = each.getOperand(0);
  const llvm::Type* from = source->getType();
  if (llvm::isa<llvm::FPExtInst>(each) && from->isBFloatTy())
    return builder.CreateBitCast(widen_bfloat16(builder, source, target), each.getType());
  if (llvm::isa<llvm::SIToFPInst, llvm::UIToFPInst>(each) &&
      (from->isIntegerTy(8) || from->isIntegerTy(16)))
    return short_to_float32(builder, source, llvm::isa<llvm::SIToFPInst>(each));
  return nullptr;
}

}  // namespace

void cheapen_conversions(llvm::Function& kernel, const Target& target) {
  for (Instruction& each : llvm::make_early_inc_range(llvm::instructions(kernel))) {
    if (Value* replacement = cheaper(each, target)) {
      each.replaceAllUsesWith(replacement);
      each.eraseFromParent();
    }
  }
}

}  // namespace tirc::codegen::device
