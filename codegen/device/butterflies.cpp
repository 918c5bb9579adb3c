// A selection such as top-k is a chain of reductions, each of which waits for five shuffles in
// turn:
//
//   for distance in (1, 2, 4, 8, 16):
//       x = min(x, shuffle_xor(x, distance))      ->      x = redux.min(x)
//
// The instruction takes 32-bit integers. A float32 minimum or maximum is that of integers which
// order alike; a float32 sum depends on its order, and keeps its shuffles.
#include "codegen/device/butterflies.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/PatternMatch.h>

#include <bit>
#include <cstdint>

namespace tirc::codegen::device {
namespace {

using llvm::Instruction;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

intrinsic::ID intrinsic_of(const Value& value) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&value);
  return call ? call->getIntrinsicID() : intrinsic::not_intrinsic;
}

// The reduction that combines as `step` does, if there is one.
intrinsic::ID reduction_for(const Instruction& step) {
  if (!step.getType()->isIntegerTy(32) && !step.getType()->isFloatTy())
    return intrinsic::not_intrinsic;
  switch (step.getOpcode()) {
    case Instruction::Add:
      return intrinsic::nvvm_redux_sync_add;
    case Instruction::And:
      return intrinsic::nvvm_redux_sync_and;
    case Instruction::Or:
      return intrinsic::nvvm_redux_sync_or;
    case Instruction::Xor:
      return intrinsic::nvvm_redux_sync_xor;
    default:
      break;
  }
  switch (intrinsic_of(step)) {
    case intrinsic::smin:
    case intrinsic::minnum:
      return intrinsic::nvvm_redux_sync_min;
    case intrinsic::smax:
    case intrinsic::maxnum:
      return intrinsic::nvvm_redux_sync_max;
    case intrinsic::umin:
      return intrinsic::nvvm_redux_sync_umin;
    case intrinsic::umax:
      return intrinsic::nvvm_redux_sync_umax;
    default:
      return intrinsic::not_intrinsic;
  }
}

Value* without_cast(Value* value) {
  const auto* cast = llvm::dyn_cast<llvm::BitCastInst>(value);
  return cast ? cast->getOperand(0) : value;
}

// If `step` combines a value with that of the lane at a distance: the value. It adds the shuffle,
// and the distance to the bits of `distances`.
Value* step_back(const Instruction& step, llvm::SmallVectorImpl<Instruction*>& shuffles,
                 uint64_t& distances) {
  using namespace llvm::PatternMatch;
  for (const int side : {0, 1}) {
    Value *own = step.getOperand(side), *other = without_cast(step.getOperand(1 - side));
    Value* sent = nullptr;
    uint64_t distance = 0;
    if (!match(other, m_Intrinsic<intrinsic::nvvm_shfl_sync_bfly_i32>(
                          m_AllOnes(), m_Value(sent), m_ConstantInt(distance),
                          m_SpecificInt(kWarpSize - 1))) ||
        without_cast(sent) != without_cast(own) || !std::has_single_bit(distance) ||
        !other->hasOneUse() || !step.getOperand(1 - side)->hasOneUse())
      continue;
    shuffles.push_back(llvm::cast<Instruction>(other));
    distances |= distance;
    return own;
  }
  return nullptr;
}

// Between the bits of a float32 and an int32 that orders alike, either way.
Value* flip_negative(llvm::IRBuilder<>& builder, Value* bits) {
  return builder.CreateXor(bits, builder.CreateAnd(builder.CreateAShr(bits, 31), INT32_MAX));
}

Value* reduce(llvm::IRBuilder<>& builder, intrinsic::ID reduction, Value* value) {
  const auto over_warp = [&](Value* word) {
    return builder.CreateIntrinsic(reduction, {word, builder.getInt32(UINT32_MAX)});
  };
  if (!value->getType()->isFloatTy()) return over_warp(value);
  // A NaN loses to every number. Either extreme is itself a NaN's key.
  Value* loser =
      builder.getInt32(reduction == intrinsic::nvvm_redux_sync_max ? 1U << 31 : INT32_MAX);
  Value* key = builder.CreateSelect(
      builder.CreateFCmpUNO(value, value), loser,
      flip_negative(builder, builder.CreateBitCast(value, builder.getInt32Ty())));
  return builder.CreateBitCast(flip_negative(builder, over_warp(key)), value->getType());
}

void shorten(Instruction& last) {
  constexpr int kSteps = 5;
  const intrinsic::ID reduction = reduction_for(last);
  if (reduction == intrinsic::not_intrinsic) return;
  llvm::SmallVector<Instruction*> shuffles;
  uint64_t distances = 0;
  Value* value = &last;
  for (int count = 0; count < kSteps && value; ++count) {
    const auto* step = llvm::dyn_cast<Instruction>(value);
    // A partial result has two uses: the next step, and its shuffle.
    if (!step || step->getParent() != last.getParent() || reduction_for(*step) != reduction ||
        (count > 0 && !step->hasNUses(2)))
      return;
    value = step_back(*step, shuffles, distances);
  }
  if (!value || distances != kWarpSize - 1) return;
  // Where the first shuffle is, all the warp's lanes are.
  llvm::IRBuilder<> builder(shuffles.back());
  Value* sent = builder.CreateBitCast(shuffles.back()->getOperand(1), last.getType());
  last.replaceAllUsesWith(reduce(builder, reduction, sent));
  for (Instruction* shuffle : shuffles) {
    shuffle->replaceAllUsesWith(builder.getInt32(0));
    shuffle->eraseFromParent();
  }
}

}  // namespace

void shorten_butterflies(llvm::Function& kernel, const Target& target) {
  if (target.capability < 80) return;
  for (Instruction& each : llvm::instructions(kernel)) shorten(each);
}

}  // namespace tirc::codegen::device
