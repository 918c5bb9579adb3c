#include "codegen/scalar.h"

#include "ir/builder.h"
#include "ir/visitor.h"

namespace tirc::codegen {
namespace {

using ir::Op;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

// Lets a multiplication and an addition fuse.
Value* contractible(Value* value) {
  if (auto* instruction = llvm::dyn_cast<llvm::Instruction>(value)) {
    instruction->setHasAllowContract(true);
  }
  return value;
}

[[noreturn]] void no_instruction(Op op) {
  TIRC_BUG("no code can be generated for {} on these operands", ir::info(op).name);
}

}  // namespace

llvm::Type* ScalarEmitter::scalar_type(ir::Type type) const {
  switch (type.scalar) {
    case ir::Scalar::Void:
      return builder_.getVoidTy();
    case ir::Scalar::Bool:
      return builder_.getInt1Ty();
    case ir::Scalar::Float16:
      return builder_.getHalfTy();
    case ir::Scalar::BFloat16:
      return builder_.getBFloatTy();
    case ir::Scalar::Float32:
      return builder_.getFloatTy();
    case ir::Scalar::Float64:
      return builder_.getDoubleTy();
    case ir::Scalar::Pointer:
    case ir::Scalar::TensorMap:
      return builder_.getPtrTy();
    default:
      return builder_.getIntNTy(type.bits());
  }
}

llvm::BasicBlock* ScalarEmitter::make_block(const char* name) const {
  return llvm::BasicBlock::Create(builder_.getContext(), name,
                                  builder_.GetInsertBlock()->getParent());
}

Value* ScalarEmitter::emit(const ir::Expr& expr) {
  const ir::Type type = expr.type();
  if (const auto* integer = expr.as<ir::IntImm>()) {
    return builder_.CreateTrunc(builder_.getInt64(integer->value), scalar_type(type));
  }
  if (const auto* real = expr.as<ir::FloatImm>()) {
    if (!is_float8(type)) return llvm::ConstantFP::get(scalar_type(type), real->value);
    return convert(llvm::ConstantFP::get(builder_.getDoubleTy(), real->value), ir::kFloat64, type);
  }
  if (const auto* variable = expr.as<ir::Variable>()) {
    const auto found = values_.find(variable->id);
    TIRC_CHECK(found != values_.end(), "the variable {} is not defined", variable->name);
    return found->second;
  }
  const auto* call = expr.as<ir::Call>();
  TIRC_CHECK(call, "no code can be generated for this kind of {} expression", type.name());
  return emit_call(*call, type);
}

Value* ScalarEmitter::emit_call(const ir::Call& call, ir::Type type) {
  const ir::Exprs& args = call.args;
  if (args.empty()) no_instruction(call.op);
  switch (call.op) {
    case Op::And:
      return emit_choice(args[0], args[1], ir::boolean(false));
    case Op::Or:
      return emit_choice(args[0], ir::boolean(true), args[1]);
    case Op::IfThenElse:
      return emit_choice(args[0], args[1], args[2]);
    case Op::Cast:
      return convert(emit(args[0]), args[0].type(), type);
    case Op::Reinterpret:
      if (type.is_bool() || args[0].type().is_bool()) {
        const ir::Type byte{ir::Scalar::UInt8};
        return type.is_bool() ? convert(emit(args[0]), byte, type)
                              : convert(emit(args[0]), ir::kBool, byte);
      }
      return builder_.CreateBitOrPointerCast(emit(args[0]), scalar_type(type));
    default:
      break;
  }
  llvm::SmallVector<Value*> operands;
  for (const ir::Expr& arg : args) operands.push_back(emit(arg));
  if (call.op == Op::Select) return builder_.CreateSelect(operands[0], operands[1], operands[2]);
  return compute(call.op, args.back().type(), operands);
}

bool ScalarEmitter::may_speculate(const ir::Expr& expr) const { return ir::is_pure(expr); }

Value* ScalarEmitter::emit_choice(const ir::Expr& condition, const ir::Expr& a, const ir::Expr& b) {
  Value* chosen = emit(condition);
  if (may_speculate(a) && may_speculate(b)) {
    Value* first = emit(a);
    return builder_.CreateSelect(chosen, first, emit(b));
  }
  llvm::BasicBlock* blocks[] = {make_block("true"), make_block("false")};
  llvm::BasicBlock* join = make_block("chosen");
  builder_.CreateCondBr(chosen, blocks[0], blocks[1]);
  Value* values[2];
  for (int arm = 0; arm < 2; ++arm) {
    builder_.SetInsertPoint(blocks[arm]);
    values[arm] = emit(arm == 0 ? a : b);
    blocks[arm] = builder_.GetInsertBlock();
    builder_.CreateBr(join);
  }
  builder_.SetInsertPoint(join);
  llvm::PHINode* result = builder_.CreatePHI(values[0]->getType(), 2);
  for (int arm = 0; arm < 2; ++arm) result->addIncoming(values[arm], blocks[arm]);
  return result;
}

Value* ScalarEmitter::compute(Op op, ir::Type type, llvm::ArrayRef<Value*> operands) {
  if (is_float8(type)) return compute_widened(op, type, operands);
  if (type.is_float()) return compute_float(op, operands.front(), operands.back());
  return compute_integer(op, type.is_signed(), operands.front(), operands.back());
}

Value* ScalarEmitter::compute_widened(Op op, ir::Type type, llvm::ArrayRef<Value*> operands) {
  llvm::SmallVector<Value*> wide;
  for (Value* operand : operands) wide.push_back(convert(operand, type, ir::kFloat32));
  Value* result = compute(op, ir::kFloat32, wide);
  return ir::info(op).result() == 'b' ? result : convert(result, ir::kFloat32, type);
}

Value* ScalarEmitter::compute_integer(Op op, bool is_signed, Value* a, Value* b) {
  switch (op) {
    case Op::Add:
      return builder_.CreateAdd(a, b);
    case Op::Sub:
      return builder_.CreateSub(a, b);
    case Op::Mul:
      return builder_.CreateMul(a, b);
    case Op::Div:
    case Op::Mod:
    case Op::FloorDiv:
    case Op::FloorMod:
      return divide(op, is_signed, a, b);
    case Op::Min:
      return builder_.CreateBinaryIntrinsic(is_signed ? intrinsic::smin : intrinsic::umin, a, b);
    case Op::Max:
      return builder_.CreateBinaryIntrinsic(is_signed ? intrinsic::smax : intrinsic::umax, a, b);
    case Op::Neg:
      return builder_.CreateNeg(a);
    case Op::Abs:
      return is_signed ? builder_.CreateBinaryIntrinsic(intrinsic::abs, a, builder_.getFalse()) : a;
    case Op::Eq:
      return builder_.CreateICmpEQ(a, b);
    case Op::Ne:
      return builder_.CreateICmpNE(a, b);
    case Op::Lt:
      return is_signed ? builder_.CreateICmpSLT(a, b) : builder_.CreateICmpULT(a, b);
    case Op::Le:
      return is_signed ? builder_.CreateICmpSLE(a, b) : builder_.CreateICmpULE(a, b);
    case Op::BitAnd:
      return builder_.CreateAnd(a, b);
    case Op::BitOr:
      return builder_.CreateOr(a, b);
    case Op::BitXor:
      return builder_.CreateXor(a, b);
    case Op::BitNot:
    case Op::Not:
      return builder_.CreateNot(a);
    case Op::Shl:
    case Op::Shr:
      return shift(op, is_signed, a, b);
    case Op::Popcount:
      return builder_.CreateUnaryIntrinsic(intrinsic::ctpop, a);
    case Op::Clz:
      return builder_.CreateBinaryIntrinsic(intrinsic::ctlz, a, builder_.getFalse());
    default:
      no_instruction(op);
  }
}

Value* ScalarEmitter::safe_divisor(Value* dividend, Value* divisor, bool is_signed) {
  llvm::Type* type = divisor->getType();
  Value* traps = builder_.CreateIsNull(divisor);
  if (is_signed) {
    Value* lowest = builder_.getInt(llvm::APInt::getSignedMinValue(type->getIntegerBitWidth()));
    Value* is_lowest = builder_.CreateICmpEQ(dividend, lowest);
    Value* negates = builder_.CreateICmpEQ(divisor, llvm::Constant::getAllOnesValue(type));
    traps = builder_.CreateOr(traps, builder_.CreateAnd(is_lowest, negates));
  }
  return builder_.CreateSelect(traps, llvm::ConstantInt::get(type, 1), divisor);
}

Value* ScalarEmitter::divide(Op op, bool is_signed, Value* a, Value* b) {
  const bool wants_quotient = op == Op::Div || op == Op::FloorDiv;
  const bool floors = op == Op::FloorDiv || op == Op::FloorMod;
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(b);
  if (!constant || !constant->getValue().isStrictlyPositive()) {
    b = safe_divisor(a, b, is_signed);
  } else if (const llvm::APInt& value = constant->getValue();
             value.isPowerOf2() && (floors || !is_signed)) {
    if (!wants_quotient) return builder_.CreateAnd(a, value - 1);
    return is_signed ? builder_.CreateAShr(a, value.logBase2())
                     : builder_.CreateLShr(a, value.logBase2());
  }
  if (!is_signed) return wants_quotient ? builder_.CreateUDiv(a, b) : builder_.CreateURem(a, b);
  Value* quotient = builder_.CreateSDiv(a, b);
  if (op == Op::Div) return quotient;
  Value* remainder = builder_.CreateSub(a, builder_.CreateMul(quotient, b));
  if (op == Op::Mod) return remainder;
  Value* signs_differ = builder_.CreateIsNeg(builder_.CreateXor(remainder, b));
  Value* rounded_up = builder_.CreateAnd(builder_.CreateIsNotNull(remainder), signs_differ);
  Value* mask = builder_.CreateSExt(rounded_up, a->getType());
  return wants_quotient ? builder_.CreateAdd(quotient, mask)
                        : builder_.CreateAdd(remainder, builder_.CreateAnd(b, mask));
}

Value* ScalarEmitter::shift(Op op, bool is_signed, Value* a, Value* b) {
  llvm::Type* type = a->getType();
  Value* most = llvm::ConstantInt::get(type, type->getIntegerBitWidth() - 1);
  Value* fits = builder_.CreateICmpULE(b, most);
  if (op == Op::Shr && is_signed) {
    return builder_.CreateAShr(a, builder_.CreateSelect(fits, b, most));
  }
  // Otherwise NVPTX drops the select for its own clamp, which sees only the amount's low 32 bits.
  if (type->isIntegerTy(64)) b = builder_.CreateAnd(b, most);
  Value* shifted = op == Op::Shl ? builder_.CreateShl(a, b) : builder_.CreateLShr(a, b);
  return builder_.CreateSelect(fits, shifted, llvm::ConstantInt::get(type, 0));
}

Value* ScalarEmitter::compute_float(Op op, Value* a, Value* b) {
  switch (op) {
    case Op::Add:
      return contractible(builder_.CreateFAdd(a, b));
    case Op::Sub:
      return contractible(builder_.CreateFSub(a, b));
    case Op::Mul:
      return contractible(builder_.CreateFMul(a, b));
    case Op::Div:
      return builder_.CreateFDiv(a, b);
    case Op::Min:
      return builder_.CreateMinNum(a, b);
    case Op::Max:
      return builder_.CreateMaxNum(a, b);
    case Op::MinNan:
      return builder_.CreateMinimum(a, b);
    case Op::MaxNan:
      return builder_.CreateMaximum(a, b);
    case Op::Neg:
      return builder_.CreateFNeg(a);
    case Op::Abs:
      return builder_.CreateUnaryIntrinsic(intrinsic::fabs, a);
    case Op::CopySign:
      return builder_.CreateCopySign(a, b);
    case Op::Eq:
      return builder_.CreateFCmpOEQ(a, b);
    case Op::Ne:
      return builder_.CreateFCmpUNE(a, b);
    case Op::Lt:
      return builder_.CreateFCmpOLT(a, b);
    case Op::Le:
      return builder_.CreateFCmpOLE(a, b);
    case Op::IsNan:
      return builder_.CreateFCmpUNO(a, a);
    case Op::IsInf:
    case Op::IsFinite:
      return builder_.CreateFCmp(
          op == Op::IsInf ? llvm::CmpInst::FCMP_OEQ : llvm::CmpInst::FCMP_OLT,
          compute_float(Op::Abs, a, a), llvm::ConstantFP::getInfinity(a->getType()));
    default:
      no_instruction(op);
  }
}

}  // namespace tirc::codegen
