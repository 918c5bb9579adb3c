// ptxas gives each correctly rounded division its own reciprocal, and a branch that nothing can be
// scheduled across. Rows are mostly divided by one scale or sum, so a group shares both:
//
//   q0 = x0 / d                  r = 1 / d
//   ...                 ->       if every x is in range:
//   q7 = x7 / d                      e0 = x0 * r;  q0 = fma(fma(d, e0, -x0), -r, e0);  ...
//                                else: divide them one by one
//
// Where `r` is correctly rounded and nothing overflows or underflows, so is each quotient
// (Brisebarre, Muller and Raina, "Accelerating correctly rounded floating-point division when the
// divisor is known in advance", 2004).
#include "codegen/device/division.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>

#include <vector>

#include "codegen/device/emitter.h"

namespace tirc::codegen::device {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;
using llvm::Value;

// The reciprocal and its checks cost as much as four divisions save. A group's dividends are all in
// registers at once.
constexpr size_t kSmallestGroup = 6, kLargestGroup = 8;
constexpr size_t kMostMovedForEach = 24;

// Within these, the reciprocal and the quotient are normal numbers.
constexpr double kSmallest = 0x1p-120, kLargest = 0x1p120;
// The remainder is a multiple of 2^-48 of the dividend, and must not underflow.
constexpr double kSmallestDividend = 0x1p-100;

bool is_division(const Instruction& each) {
  return each.getOpcode() == Instruction::FDiv && each.getType()->isFloatTy();
}

// Adds to `moved`, operands first, what must go above `place` for `value` to be known there.
bool can_precede(Value* value, const Instruction& place, llvm::SetVector<Instruction*>& moved,
                 size_t& budget) {
  auto* made = llvm::dyn_cast<Instruction>(value);
  if (!made || made->getParent() != place.getParent() || made->comesBefore(&place) ||
      moved.contains(made))
    return true;
  const auto* call = llvm::dyn_cast<llvm::CallInst>(made);
  if (budget == 0 || is_division(*made) || made->mayReadOrWriteMemory() ||
      made->mayHaveSideEffects() || (call && call->isConvergent()))
    return false;
  --budget;
  for (Value* operand : made->operand_values())
    if (!can_precede(operand, place, moved, budget)) return false;
  moved.insert(made);
  return true;
}

class DivisionGroup {
 public:
  // The dividends of all `members` are known where the first stands.
  explicit DivisionGroup(llvm::ArrayRef<Instruction*> members)
      : members_(members), divisor_(members[0]->getOperand(1)), builder_(members[0]) {
    for (const Instruction* each : members) dividends_.push_back(each->getOperand(0));
  }

  // `reciprocal` is null unless an earlier group has made it.
  void rewrite(Value*& reciprocal) {
    if (!reciprocal) reciprocal = builder_.CreateFDiv(real(1), divisor_);
    Value* is_safe = all_in_range();
    const llvm::DebugLoc location = members_[0]->getDebugLoc();
    BasicBlock* before = members_[0]->getParent();
    BasicBlock* after = before->splitBasicBlock(members_[0], "divided");
    const auto make_block = [&](const char* name) {
      return BasicBlock::Create(before->getContext(), name, before->getParent(), after);
    };
    BasicBlock* each = make_block("divide_each");
    BasicBlock* together = make_block("divide_together");
    before->getTerminator()->eraseFromParent();
    builder_.SetInsertPoint(before);
    builder_.CreateCondBr(is_safe, together, each);

    builder_.SetInsertPoint(each);
    const Values slow = divide_in_turn(before, after);
    builder_.SetInsertPoint(together);
    Values fast;
    for (Value* dividend : dividends_) fast.push_back(quotient(dividend, reciprocal));
    builder_.CreateBr(after);

    for (size_t index = 0; index < members_.size(); ++index) {
      builder_.SetInsertPoint(after, after->begin());
      builder_.SetCurrentDebugLocation(location);
      llvm::PHINode* result = builder_.CreatePHI(builder_.getFloatTy(), 2);
      result->addIncoming(fast[index], together);
      result->addIncoming(slow[index], each);
      members_[index]->replaceAllUsesWith(result);
      members_[index]->eraseFromParent();
    }
  }

 private:
  Value* real(double value) { return llvm::ConstantFP::get(builder_.getFloatTy(), value); }
  Value* magnitude(Value* value) {
    return builder_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, value);
  }
  // Orders as the magnitudes do.
  Value* without_sign(Value* value) {
    return builder_.CreateShl(builder_.CreateBitCast(value, builder_.getInt32Ty()), 1);
  }

  // A NaN may pass, and gives a NaN. A zero passes, by wrapping round, if the divisor is positive:
  // only then does `quotient` keep its sign.
  Value* all_in_range() {
    Value* size = magnitude(divisor_);
    Value* wrap =
        builder_.CreateSExt(builder_.CreateFCmpOGT(divisor_, real(0)), builder_.getInt32Ty());
    Value *most = nullptr, *least = nullptr;
    for (Value* dividend : dividends_) {
      Value* bits = builder_.CreateAdd(without_sign(dividend), wrap);
      least = least ? builder_.CreateBinaryIntrinsic(llvm::Intrinsic::umin, least, bits) : bits;
      most = most ? builder_.CreateMaxNum(most, magnitude(dividend)) : magnitude(dividend);
    }
    Value* floor =
        builder_.CreateMaxNum(builder_.CreateFMul(size, real(kSmallest)), real(kSmallestDividend));
    return builder_.CreateAnd(
        {builder_.CreateFCmpOGT(size, real(kSmallest)),
         builder_.CreateFCmpOLT(size, real(kLargest)),
         builder_.CreateFCmpOLT(most, builder_.CreateFMul(size, real(kLargest))),
         builder_.CreateICmpUGT(least, without_sign(floor))});
  }

  Value* quotient(Value* dividend, Value* reciprocal) {
    Value* estimate = builder_.CreateFMul(dividend, reciprocal);
    Value* excess = builder_.CreateFMA(divisor_, estimate, builder_.CreateFNeg(dividend));
    return builder_.CreateFMA(excess, builder_.CreateFNeg(reciprocal), estimate);
  }

  // A loop that divides the first register and rotates them all, which keeps the code short.
  Values divide_in_turn(BasicBlock* before, BasicBlock* after) {
    BasicBlock* loop = builder_.GetInsertBlock();
    const auto carried = [&](Value* first) {
      llvm::PHINode* phi = builder_.CreatePHI(first->getType(), 2);
      phi->addIncoming(first, before);
      return phi;
    };
    llvm::PHINode* left = carried(builder_.getInt32(dividends_.size()));
    llvm::SmallVector<llvm::PHINode*> registers;
    for (Value* dividend : dividends_) registers.push_back(carried(dividend));
    Values next(registers.begin() + 1, registers.end());
    next.push_back(builder_.CreateFDiv(registers[0], divisor_));
    for (size_t index = 0; index < next.size(); ++index)
      registers[index]->addIncoming(next[index], loop);
    Value* fewer = builder_.CreateSub(left, builder_.getInt32(1));
    left->addIncoming(fewer, loop);
    forbid_unrolling(builder_.CreateCondBr(builder_.CreateIsNull(fewer), after, loop));
    return next;
  }

  llvm::ArrayRef<Instruction*> members_;
  Value* divisor_;
  Values dividends_;
  llvm::IRBuilder<> builder_;
};

using Divisions = llvm::SmallVector<Instruction*>;

// Takes the first of `divisions`, and as many more by its divisor as can be made where it stands.
Divisions take_group(Divisions& divisions) {
  Instruction& first = *divisions[0];
  Divisions group;
  llvm::SetVector<Instruction*> moved;
  for (Instruction* each : divisions) {
    if (each->getOperand(1) != first.getOperand(1)) continue;
    size_t budget = kMostMovedForEach;
    llvm::SetVector<Instruction*> more = moved;
    if (group.size() == kLargestGroup || !can_precede(each->getOperand(0), first, more, budget))
      break;
    moved = std::move(more);
    group.push_back(each);
  }
  if (group.size() < kSmallestGroup) {
    divisions.erase(divisions.begin());
    return {};
  }
  llvm::erase_if(divisions, [&](Instruction* each) { return llvm::is_contained(group, each); });
  for (Instruction* each : moved) each->moveBefore(first.getIterator());
  return group;
}

}  // namespace

void share_divisors(llvm::Function& kernel) {
  std::vector<Divisions> of_blocks;
  for (BasicBlock& block : kernel) {
    Divisions& divisions = of_blocks.emplace_back();
    for (Instruction& each : block)
      if (is_division(each)) divisions.push_back(&each);
  }
  for (Divisions& divisions : of_blocks) {
    llvm::DenseMap<Value*, Value*> reciprocals;
    // From the top, so that those which are left stay in one block.
    while (divisions.size() >= kSmallestGroup)
      if (const Divisions group = take_group(divisions); !group.empty())
        DivisionGroup(group).rewrite(reciprocals[group[0]->getOperand(1)]);
  }
}

}  // namespace tirc::codegen::device
