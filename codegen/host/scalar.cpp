#include "codegen/host/scalar.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "ir/visitor.h"
#include "tirc/abi.h"

namespace tirc::codegen::host {
namespace {

using ir::Op;
using llvm::Value;

bool is_between(Op op, Op first, Op last) { return op >= first && op <= last; }

// The C library has these under the operation's own name.
bool is_in_libm(Op op) { return is_between(op, Op::Exp, Op::CopySign) && op != Op::Rsqrt; }

bool runs_on_host(Op op) {
  return is_between(op, Op::Add, Op::Reinterpret) || is_between(op, Op::Exp, Op::IsFinite);
}

int float_format(ir::Type type) {
  switch (type.scalar) {
    case ir::Scalar::Float16:
      return TIRC_FLOAT16;
    case ir::Scalar::BFloat16:
      return TIRC_BFLOAT16;
    case ir::Scalar::Float8E4M3:
      return TIRC_FLOAT8_E4M3;
    default:
      return TIRC_FLOAT8_E5M2;
  }
}

}  // namespace

void require_host_scalar(const ir::Expr& expr, const Location& location) {
  ir::visit(expr, [&](const ir::Expr& node) {
    const auto* call = node.as<ir::Call>();
    std::string what;
    if (const auto* load = node.as<ir::Load>()) {
      what = fmt::format("reading '{}'", load->view.name());
    } else if (const auto* address = node.as<ir::Address>()) {
      what = fmt::format("computing with the address of '{}'", address->view.name());
    } else if (call != nullptr && !runs_on_host(call->op)) {
      what = fmt::format("'{}'", info(call->op).name);
    } else if (node.type().lanes != 1 || node.type() == ir::kVoid) {
      what = fmt::format("a value of type {}", node.type().name());
    } else {
      return;
    }
    throw CompileError(location, what + " is not possible on the host; move it into a kernel");
  });
}

Value* call_external(llvm::IRBuilderBase& builder, std::string_view name, llvm::Type* result,
                     const std::vector<Value*>& operands) {
  std::vector<llvm::Type*> types;
  for (const Value* operand : operands) types.push_back(operand->getType());
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  return builder.CreateCall(
      module.getOrInsertFunction(name, llvm::FunctionType::get(result, types, false)), operands);
}

Value* ScalarEmitter::emit(const ir::Expr& expr) {
  if (const auto* integer = expr.as<ir::IntImm>()) return builder_.getInt64(integer->value);
  if (const auto* real = expr.as<ir::FloatImm>()) {
    return fit(expr.type(), llvm::ConstantFP::get(builder_.getDoubleTy(), real->value));
  }
  if (const auto* variable = expr.as<ir::Variable>()) {
    const auto found = variables_.find(variable->id);
    TIRC_CHECK(found != variables_.end(), "'{}' has no value on the host", variable->name);
    return found->second;
  }
  return emit_call(*expr.as<ir::Call>(), expr.type());
}

Value* ScalarEmitter::emit_condition(const ir::Expr& expr) {
  return builder_.CreateIsNotNull(emit(expr));
}

llvm::Type* ScalarEmitter::held_as(ir::Type type) const {
  return type.is_float() ? builder_.getDoubleTy() : builder_.getInt64Ty();
}

Value* ScalarEmitter::fit(ir::Type type, Value* value) {
  if (type.is_float()) return type == ir::kFloat64 ? value : from_bits(type, to_bits(type, value));
  const unsigned bits = type.is_bool() ? 1 : type.is_integer() ? type.bits() : 64;
  return builder_.CreateIntCast(builder_.CreateZExtOrTrunc(value, builder_.getIntNTy(bits)),
                                builder_.getInt64Ty(), type.is_signed());
}

Value* ScalarEmitter::to_bits(ir::Type type, Value* value) {
  llvm::Type* int64 = builder_.getInt64Ty();
  if (!type.is_float() || type == ir::kFloat64) return builder_.CreateBitCast(value, int64);
  if (type == ir::kFloat32) {
    Value* single = builder_.CreateFPTrunc(value, builder_.getFloatTy());
    return builder_.CreateZExt(builder_.CreateBitCast(single, builder_.getInt32Ty()), int64);
  }
  return call_external(builder_, "tirc_encode_float", int64,
                       {builder_.getInt32(float_format(type)), value});
}

Value* ScalarEmitter::from_bits(ir::Type type, Value* bits) {
  llvm::Type* real = builder_.getDoubleTy();
  if (!type.is_float()) return fit(type, bits);
  if (type == ir::kFloat64) return builder_.CreateBitCast(bits, real);
  if (type == ir::kFloat32) {
    Value* word = builder_.CreateTrunc(bits, builder_.getInt32Ty());
    return builder_.CreateFPExt(builder_.CreateBitCast(word, builder_.getFloatTy()), real);
  }
  return call_external(builder_, "tirc_decode_float", real,
                       {builder_.getInt32(float_format(type)), bits});
}

Value* ScalarEmitter::emit_call(const ir::Call& call, ir::Type type) {
  Values operands;
  for (const ir::Expr& argument : call.args) operands.push_back(emit(argument));
  const ir::Type source = call.args[0].type();
  switch (call.op) {
    case Op::Select:
    case Op::IfThenElse:
      return builder_.CreateSelect(builder_.CreateIsNotNull(operands[0]), operands[1], operands[2]);
    case Op::Cast:
      return convert(source, type, operands[0]);
    case Op::Reinterpret:
      return from_bits(type, to_bits(source, operands[0]));
    default:
      return fit(type, source.is_float() ? float_operation(call.op, operands)
                                         : integer_operation(call.op, source, operands));
  }
}

Value* ScalarEmitter::convert(ir::Type from, ir::Type to, Value* value) {
  if (to.is_bool()) {
    Value* zero = llvm::Constant::getNullValue(value->getType());
    return fit(to, from.is_float() ? builder_.CreateFCmpUNE(value, zero)
                                   : builder_.CreateICmpNE(value, zero));
  }
  if (to.is_float() && !from.is_float()) {
    // Through a double, a long integer would be rounded twice.
    llvm::Type* type = to == ir::kFloat32 ? builder_.getFloatTy() : builder_.getDoubleTy();
    value =
        from.is_signed() ? builder_.CreateSIToFP(value, type) : builder_.CreateUIToFP(value, type);
    value = builder_.CreateFPExt(value, builder_.getDoubleTy());
  } else if (from.is_float() && !to.is_float()) {  // Saturates, as the GPU does.
    value = builder_.CreateIntrinsic(
        builder_.getIntNTy(to.bits()),
        to.is_signed() ? llvm::Intrinsic::fptosi_sat : llvm::Intrinsic::fptoui_sat, {value});
  }
  return fit(to, value);
}

Value* ScalarEmitter::divide(Op op, ir::Type type, Value* a, Value* b) {
  llvm::IRBuilderBase& ir = builder_;
  Value* zero = ir.getInt64(0);
  Value* by_zero = ir.CreateICmpEQ(b, zero);
  // The most negative number over -1 would trap too.
  Value* negates = type.is_signed() ? ir.CreateICmpEQ(b, ir.getInt64(-1)) : ir.getFalse();
  a = ir.CreateSelect(by_zero, zero, ir.CreateSelect(negates, ir.CreateNeg(a), a));
  b = ir.CreateSelect(ir.CreateOr(by_zero, negates), ir.getInt64(1), b);
  Value* quotient = type.is_signed() ? ir.CreateSDiv(a, b) : ir.CreateUDiv(a, b);
  const auto remainder = [&] { return ir.CreateSub(a, ir.CreateMul(quotient, b)); };
  if (type.is_signed() && (op == Op::FloorDiv || op == Op::FloorMod)) {
    Value* rest = remainder();
    Value* rounded_up =
        ir.CreateAnd(ir.CreateICmpNE(rest, zero), ir.CreateICmpSLT(ir.CreateXor(rest, b), zero));
    quotient = ir.CreateSub(quotient, ir.CreateZExt(rounded_up, ir.getInt64Ty()));
  }
  return op == Op::Div || op == Op::FloorDiv ? quotient : remainder();
}

// Past the type's width every bit is shifted out, as on the GPU.
Value* ScalarEmitter::shift(Op op, ir::Type type, Value* a, Value* b) {
  Value* in_range = builder_.CreateICmpULT(b, builder_.getInt64(64));
  Value* distance = builder_.CreateSelect(in_range, b, builder_.getInt64(63));
  if (op == Op::Shr && type.is_signed()) return builder_.CreateAShr(a, distance);
  Value* shifted =
      op == Op::Shl ? builder_.CreateShl(a, distance) : builder_.CreateLShr(a, distance);
  return builder_.CreateSelect(in_range, shifted, builder_.getInt64(0));
}

Value* ScalarEmitter::integer_operation(Op op, ir::Type type, const Values& operands) {
  llvm::IRBuilderBase& ir = builder_;
  Value* a = operands.front();
  Value* b = operands.back();
  const auto less = [&](Value* x, Value* y) {
    return type.is_signed() ? ir.CreateICmpSLT(x, y) : ir.CreateICmpULT(x, y);
  };
  switch (op) {
    case Op::Add:
      return ir.CreateAdd(a, b);
    case Op::Sub:
      return ir.CreateSub(a, b);
    case Op::Mul:
      return ir.CreateMul(a, b);
    case Op::Div:
    case Op::Mod:
    case Op::FloorDiv:
    case Op::FloorMod:
      return divide(op, type, a, b);
    case Op::Min:
      return ir.CreateSelect(less(a, b), a, b);
    case Op::Max:
      return ir.CreateSelect(less(a, b), b, a);
    case Op::Neg:
      return ir.CreateNeg(a);
    case Op::Abs:
      return ir.CreateSelect(less(a, ir.getInt64(0)), ir.CreateNeg(a), a);
    case Op::Eq:
      return ir.CreateICmpEQ(a, b);
    case Op::Ne:
      return ir.CreateICmpNE(a, b);
    case Op::Lt:
      return less(a, b);
    case Op::Le:
      return ir.CreateNot(less(b, a));
    case Op::And:
    case Op::BitAnd:
      return ir.CreateAnd(a, b);
    case Op::Or:
    case Op::BitOr:
      return ir.CreateOr(a, b);
    case Op::BitXor:
      return ir.CreateXor(a, b);
    case Op::Not:
    case Op::BitNot:
      return ir.CreateNot(a);
    case Op::Shl:
    case Op::Shr:
      return shift(op, type, a, b);
    case Op::Popcount:
      return ir.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop,
                                     ir.CreateTrunc(a, ir.getIntNTy(type.bits())));
    case Op::Clz:
      return ir.CreateBinaryIntrinsic(llvm::Intrinsic::ctlz,
                                      ir.CreateTrunc(a, ir.getIntNTy(type.bits())), ir.getFalse());
    default:
      TIRC_BUG("'{}' of {} on the host", info(op).name, type.name());
  }
}

// A double has so many digits that rounding its result again gives the narrower type's own.
Value* ScalarEmitter::float_operation(Op op, const Values& operands) {
  llvm::IRBuilderBase& ir = builder_;
  llvm::Type* real = ir.getDoubleTy();
  Value* a = operands.front();
  Value* b = operands.back();
  const auto is_nan = [&](Value* x) { return ir.CreateFCmpUNO(x, x); };
  const auto magnitude = [&] { return ir.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, a); };
  const auto root = [&] { return ir.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, a); };
  switch (op) {
    case Op::Add:
      return ir.CreateFAdd(a, b);
    case Op::Sub:
      return ir.CreateFSub(a, b);
    case Op::Mul:
      return ir.CreateFMul(a, b);
    case Op::Div:
      return ir.CreateFDiv(a, b);
    case Op::Mod:
      return call_external(ir, "fmod", real, operands);
    case Op::Min:
      return ir.CreateSelect(ir.CreateOr(ir.CreateFCmpOLT(a, b), is_nan(b)), a, b);
    case Op::Max:
      return ir.CreateSelect(ir.CreateOr(ir.CreateFCmpOGT(a, b), is_nan(b)), a, b);
    case Op::MinNan:
      return ir.CreateSelect(ir.CreateOr(ir.CreateFCmpOLT(a, b), is_nan(a)), a, b);
    case Op::MaxNan:
      return ir.CreateSelect(ir.CreateOr(ir.CreateFCmpOGT(a, b), is_nan(a)), a, b);
    case Op::Neg:
      return ir.CreateFNeg(a);
    case Op::Abs:
      return magnitude();
    case Op::Eq:
      return ir.CreateFCmpOEQ(a, b);
    case Op::Ne:
      return ir.CreateFCmpUNE(a, b);
    case Op::Lt:
      return ir.CreateFCmpOLT(a, b);
    case Op::Le:
      return ir.CreateFCmpOLE(a, b);
    case Op::Sqrt:
      return root();
    case Op::Rsqrt:
      return ir.CreateFDiv(llvm::ConstantFP::get(real, 1), root());
    case Op::IsNan:
      return is_nan(a);
    case Op::IsInf:
      return ir.CreateFCmpOEQ(magnitude(), llvm::ConstantFP::getInfinity(real));
    case Op::IsFinite:
      return ir.CreateFCmpONE(magnitude(), llvm::ConstantFP::getInfinity(real));
    default:
      TIRC_CHECK(is_in_libm(op), "'{}' of a float on the host", info(op).name);
      return call_external(ir, info(op).name, real, operands);
  }
}

}  // namespace tirc::codegen::host
