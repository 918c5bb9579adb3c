// Two 16-bit floats that are computed alike and end in one register take one instruction:
//
//   low  = half(x0) * a0
//   high = half(x1) * a1          ->       word = cvt.f16x2(x1, x0) * (a0, a1)
//   word = (low, high)
#include "codegen/device/packing.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Support/KnownBits.h>
#include <utility>

namespace tirc::codegen::device {
namespace {

using llvm::dyn_cast;
using llvm::Instruction;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

// Bounds the recursion on a long chain of operations.
constexpr int kDeepestPair = 64;

struct Lane {
  Value* vector = nullptr;
  uint64_t index = 0;
  bool operator==(const Lane&) const = default;
};

Lane lane_of(Value* value) {
  auto* extract = dyn_cast<llvm::ExtractElementInst>(value);
  if (!extract) return {};
  return {extract->getVectorOperand(),
          llvm::cast<llvm::ConstantInt>(extract->getIndexOperand())->getZExtValue()};
}

// The vector that `lanes` were taken from, if they are all of it and in order.
Value* source_of(llvm::ArrayRef<Value*> lanes) {
  Value* vector = lane_of(lanes[0]).vector;
  for (size_t i = 0; i < lanes.size(); ++i) {
    if (!vector || lane_of(lanes[i]) != Lane{vector, i}) return nullptr;
  }
  return llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements() == lanes.size()
             ? vector
             : nullptr;
}

// Empty unless `last` ends a chain of insertions that sets every lane.
llvm::SmallVector<Value*> inserted_lanes(llvm::InsertElementInst& last) {
  llvm::SmallVector<Value*> lanes(
      llvm::cast<llvm::FixedVectorType>(last.getType())->getNumElements());
  Value* vector = &last;
  while (auto* insert = dyn_cast<llvm::InsertElementInst>(vector)) {
    Value*& lane = lanes[llvm::cast<llvm::ConstantInt>(insert->getOperand(2))->getZExtValue()];
    if (!lane) lane = insert->getOperand(1);
    vector = insert->getOperand(0);
  }
  if (llvm::is_contained(lanes, nullptr)) lanes.clear();
  return lanes;
}

llvm::IntrinsicInst* as_intrinsic(Value* value, std::initializer_list<intrinsic::ID> ids) {
  auto* call = dyn_cast<llvm::IntrinsicInst>(value);
  return call && llvm::is_contained(ids, call->getIntrinsicID()) ? call : nullptr;
}

// The conversion that gave this 8-bit float, if one did.
llvm::IntrinsicInst* float8_conversion(Value* byte) {
  auto* low = dyn_cast<llvm::TruncInst>(byte);
  return low ? as_intrinsic(low->getOperand(0),
                            {intrinsic::nvvm_ff_to_e4m3x2_rn, intrinsic::nvvm_ff_to_e5m2x2_rn})
             : nullptr;
}

class Packer {
 public:
  Packer(llvm::LLVMContext& context, const Target& target) : builder_(context), target_(target) {}

  // Converts an 8-bit float together with its neighbour; equal conversions are merged later.
  void widen_in_pairs(llvm::ExtractElementInst& use) {
    llvm::IntrinsicInst* conversion =
        as_intrinsic(use.getVectorOperand(),
                     {intrinsic::nvvm_e4m3x2_to_f16x2_rn, intrinsic::nvvm_e5m2x2_to_f16x2_rn});
    auto* extended = conversion ? dyn_cast<llvm::ZExtInst>(conversion->getArgOperand(0)) : nullptr;
    if (extended && float8_conversion(extended->getOperand(0))) return round_in_pairs(use);
    const Lane byte = extended ? lane_of(extended->getOperand(0)) : Lane();
    const unsigned bits = byte.vector ? byte.vector->getType()->getPrimitiveSizeInBits() : 0;
    if (bits != 16 && bits != 32) return;
    builder_.SetInsertPoint(&use);
    Value* word = builder_.CreateBitCast(byte.vector, builder_.getIntNTy(bits));
    Value* pair =
        builder_.CreateTrunc(builder_.CreateLShr(word, byte.index / 2 * 16), builder_.getInt16Ty());
    use.setOperand(0, builder_.CreateCall(conversion->getCalledFunction(), {pair}));
    use.setOperand(1, builder_.getInt64(byte.index % 2));
  }

  void repack(llvm::InsertElementInst& last) {
    const llvm::SmallVector<Value*> lanes = inserted_lanes(last);
    if (lanes.empty()) return;
    builder_.SetInsertPoint(&last);
    Value* packed = source_of(lanes);
    if (!packed && lanes.size() == 2 && lanes[0]->getType()->is16bitFPTy()) {
      packed = pair(lanes[0], lanes[1], 0);
    }
    if (!packed && lanes.size() % 2 == 0) packed = narrow_in_pairs(lanes);
    if (!packed && lanes[0]->getType()->isIntegerTy() &&
        last.getType()->getPrimitiveSizeInBits() == 32)
      packed = bitwise_in_word(lanes, 0);
    if (packed) last.replaceAllUsesWith(builder_.CreateBitCast(packed, last.getType()));
  }

 private:
  Value* vector_of(llvm::ArrayRef<Value*> lanes) {
    Value* vector =
        llvm::PoisonValue::get(llvm::FixedVectorType::get(lanes[0]->getType(), lanes.size()));
    for (size_t i = 0; i < lanes.size(); ++i)
      vector = builder_.CreateInsertElement(vector, lanes[i], i);
    return vector;
  }

  // `use` widens an 8-bit float that was just narrowed. It shares both conversions with the one
  // before it, if its value is there in time.
  void round_in_pairs(llvm::ExtractElementInst& use) {
    const auto widening = [](Instruction* each) {
      return llvm::cast<llvm::CallInst>(each->getOperand(0));
    };
    const auto narrowing = [&](Instruction* each) {
      return float8_conversion(
          llvm::cast<Instruction>(widening(each)->getArgOperand(0))->getOperand(0));
    };
    Instruction* first = std::exchange(unpaired_, &use);
    auto* value = dyn_cast<Instruction>(narrowing(&use)->getArgOperand(1));
    if (!first || !value || first->getParent() != use.getParent() ||
        (value->getParent() == use.getParent() && !value->comesBefore(first)) ||
        widening(first)->getCalledFunction() != widening(&use)->getCalledFunction() ||
        narrowing(first)->getCalledFunction() != narrowing(&use)->getCalledFunction())
      return;
    builder_.SetInsertPoint(first);
    Value* bytes = builder_.CreateCall(narrowing(first)->getCalledFunction(),
                                       {value, narrowing(first)->getArgOperand(1)});
    Value* halves = builder_.CreateCall(widening(first)->getCalledFunction(), {bytes});
    first->setOperand(0, halves);
    use.setOperand(0, halves);
    use.setOperand(1, builder_.getInt64(1));
    unpaired_ = nullptr;
  }

  // Null unless the lanes' low bits are the same bitwise function of the lanes of whole words.
  Value* bitwise_in_word(llvm::SmallVector<Value*> lanes, int depth) {
    constexpr int kDeepest = 4;
    llvm::Type* narrow = builder_.getIntNTy(32 / lanes.size());
    for (Value*& lane : lanes) {
      while (llvm::isa<llvm::TruncInst, llvm::ZExtInst, llvm::SExtInst>(lane) &&
             llvm::cast<llvm::CastInst>(lane)->getSrcTy()->getScalarSizeInBits() >=
                 narrow->getScalarSizeInBits())
        lane = llvm::cast<llvm::CastInst>(lane)->getOperand(0);
      if (llvm::isa<llvm::ConstantInt>(lane)) lane = builder_.CreateTrunc(lane, narrow);
    }
    Value* whole =
        llvm::all_of(lanes, llvm::IsaPred<llvm::ConstantInt>) ? vector_of(lanes) : source_of(lanes);
    if (whole && lanes[0]->getType() == narrow)
      return builder_.CreateBitCast(whole, builder_.getInt32Ty());
    const auto* first = dyn_cast<llvm::BinaryOperator>(lanes[0]);
    if (!first || !first->isBitwiseLogicOp() || depth == kDeepest) return nullptr;
    llvm::SmallVector<Value*> lefts, rights;
    for (Value* lane : lanes) {
      auto* operation = dyn_cast<llvm::BinaryOperator>(lane);
      if (!operation || operation->getOpcode() != first->getOpcode()) return nullptr;
      lefts.push_back(operation->getOperand(0));
      rights.push_back(operation->getOperand(1));
    }
    Value* left = bitwise_in_word(lefts, depth + 1);
    Value* right = left ? bitwise_in_word(rights, depth + 1) : nullptr;
    return right ? builder_.CreateBinOp(first->getOpcode(), left, right) : nullptr;
  }

  Value* narrow_in_pairs(llvm::ArrayRef<Value*> bytes) {
    llvm::IntrinsicInst* first = float8_conversion(bytes[0]);
    for (Value* byte : bytes) {
      llvm::IntrinsicInst* conversion = float8_conversion(byte);
      if (!conversion || conversion->getIntrinsicID() != first->getIntrinsicID()) return nullptr;
    }
    const auto source = [&](size_t i) { return float8_conversion(bytes[i])->getArgOperand(1); };
    llvm::SmallVector<Value*> pairs;
    for (size_t i = 0; i < bytes.size(); i += 2) {
      pairs.push_back(builder_.CreateCall(first->getCalledFunction(), {source(i + 1), source(i)}));
    }
    return pairs.size() == 1 ? pairs[0] : vector_of(pairs);
  }

  Value* pair(Value* low, Value* high, int depth) {
    if (Value* source = source_of({low, high})) return source;
    const auto key = std::tuple(low, high, builder_.GetInsertBlock());
    if (Value* known = pairs_.lookup(key)) return known;
    auto* first = dyn_cast<Instruction>(low);
    auto* second = dyn_cast<Instruction>(high);
    Value* result = nullptr;
    if (first && second && first != second && first->isSameOperationAs(second) &&
        depth < kDeepestPair) {
      result = paired_operation(*first, *second, depth + 1);
    }
    if (!result) result = with_one_negated(low, high, depth + 1);
    if (!result) result = vector_of({low, high});
    pairs_[key] = result;
    return result;
  }

  // As a rotation's (-b, a). Null unless just one lane is negated.
  Value* with_one_negated(Value* low, Value* high, int depth) {
    const auto *first = dyn_cast<llvm::UnaryOperator>(low),
               *second = dyn_cast<llvm::UnaryOperator>(high);
    if (!first == !second || depth > kDeepestPair) return nullptr;
    Value* plain =
        pair(first ? first->getOperand(0) : low, second ? second->getOperand(0) : high, depth);
    Value* word = builder_.CreateBitCast(plain, builder_.getInt32Ty());
    return builder_.CreateBitCast(builder_.CreateXor(word, first ? 1U << 15 : 1U << 31),
                                  plain->getType());
  }

  // From 1024 to 2048 float16 counts in ones, so adding an integer to the bits of 1536 adds it to
  // the value. That is several times as fast as the conversion. Null unless both stay in range.
  Value* small_integers_to_half(Instruction& low, Instruction& high) {
    constexpr unsigned kMostBits = 10;  // With the sign.
    const bool is_signed = low.getOpcode() == Instruction::SIToFP;
    const auto is_small = [&](const Value* integer) {
      const llvm::DataLayout& layout = low.getDataLayout();
      return is_signed ? llvm::ComputeMaxSignificantBits(integer, layout) <= kMostBits
                       : llvm::computeKnownBits(integer, layout).countMaxActiveBits() < kMostBits;
    };
    if (!is_small(low.getOperand(0)) || !is_small(high.getOperand(0))) return nullptr;
    const auto word = [&](const Instruction& conversion) {
      return builder_.CreateIntCast(conversion.getOperand(0), builder_.getInt32Ty(), is_signed);
    };
    llvm::Type* pair = llvm::FixedVectorType::get(low.getType(), 2);
    Value* anchors = llvm::ConstantFP::get(pair, 1536);
    Value* upper = builder_.CreateShl(word(high), 16);
    Value* both = builder_.CreateAdd(upper, word(low));
    Value* sums = builder_.CreateAdd(both, builder_.getInt32(0x66006600));
    return builder_.CreateFSub(builder_.CreateBitCast(sums, pair), anchors);
  }

  Value* paired_operation(Instruction& low, Instruction& high, int depth) {
    const auto operand = [&](int i) { return pair(low.getOperand(i), high.getOperand(i), depth); };
    const bool is_half = low.getType()->isHalfTy();
    const bool has_all_pairs = target_.capability >= 80;
    if (!is_half && !has_all_pairs) return nullptr;
    switch (low.getOpcode()) {
      case Instruction::FPTrunc:
        if (!has_all_pairs || !low.getOperand(0)->getType()->isFloatTy()) return nullptr;
        return builder_.CreateIntrinsic(
            is_half ? intrinsic::nvvm_ff2f16x2_rn : intrinsic::nvvm_ff2bf16x2_rn,
            {high.getOperand(0), low.getOperand(0)});
      case Instruction::SIToFP:
      case Instruction::UIToFP:
        return is_half ? small_integers_to_half(low, high) : nullptr;
      case Instruction::Select: {
        if (low.getOperand(0) != high.getOperand(0)) return nullptr;
        Value* taken = operand(1);
        return builder_.CreateSelect(low.getOperand(0), taken, operand(2));
      }
      case Instruction::FNeg:
        return builder_.CreateFNeg(operand(0));
      case Instruction::FAdd:
      case Instruction::FSub:
      case Instruction::FMul: {
        Value* left = operand(0);
        return builder_.CreateBinOpFMF(llvm::cast<llvm::BinaryOperator>(low).getOpcode(), left,
                                       operand(1), &low);
      }
      default:
        break;
    }
    llvm::IntrinsicInst* call =
        as_intrinsic(&low, {intrinsic::fma, intrinsic::fabs, intrinsic::minnum, intrinsic::maxnum,
                            intrinsic::minimum, intrinsic::maximum});
    if (!call || !as_intrinsic(&high, {call->getIntrinsicID()})) return nullptr;
    llvm::SmallVector<Value*> operands;
    for (unsigned i = 0; i < call->arg_size(); ++i) operands.push_back(operand(i));
    return builder_.CreateIntrinsic(operands[0]->getType(), call->getIntrinsicID(), operands);
  }

  llvm::IRBuilder<> builder_;
  const Target& target_;
  Instruction* unpaired_ = nullptr;  // The last that round_in_pairs saw.
  // Blocks are walked from the top, so what was made in one is available to the rest of it.
  llvm::DenseMap<std::tuple<Value*, Value*, llvm::BasicBlock*>, Value*> pairs_;
};

}  // namespace

void pair_lanes(llvm::Function& kernel, const Target& target) {
  Packer packer(kernel.getContext(), target);
  for (Instruction& instruction : llvm::instructions(kernel)) {
    if (auto* use = dyn_cast<llvm::ExtractElementInst>(&instruction)) packer.widen_in_pairs(*use);
    if (auto* last = dyn_cast<llvm::InsertElementInst>(&instruction)) packer.repack(*last);
  }
}

}  // namespace tirc::codegen::device
