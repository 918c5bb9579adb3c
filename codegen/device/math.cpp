// Mathematical functions: approximate instructions, exact instructions, and calls to libdevice.
#include <llvm/IR/Module.h>

#include "codegen/device/emitter.h"

namespace tirc::codegen::device {
namespace {

using ir::Op;
using llvm::Value;

// The function that an always-approximate operation approximates, or `op` itself.
Op accurate_form(Op op) {
  constexpr std::pair<Op, Op> kForms[] = {{Op::FastExp, Op::Exp},     {Op::FastExp10, Op::Exp10},
                                          {Op::FastLog, Op::Log},     {Op::FastLog2, Op::Log2},
                                          {Op::FastLog10, Op::Log10}, {Op::FastSin, Op::Sin},
                                          {Op::FastCos, Op::Cos},     {Op::FastTan, Op::Tan}};
  for (const auto& [fast, accurate] : kForms) {
    if (fast == op) return accurate;
  }
  return op;
}

// On float32. Null where the GPU has no approximation.
Value* approximate(Emitter& emitter, Op op, llvm::ArrayRef<Value*> operands) {
  llvm::IRBuilder<>& builder = emitter.builder();
  Value* x = operands[0];
  llvm::Type* type = x->getType();
  const char* ftz = emitter.fast_math() ? ".ftz" : "";
  const auto instruction = [&](const char* name) -> Value* {
    return emitter.intrinsic(fmt::format("{}.approx{}.f", name, ftz), {x});
  };
  const auto scaled = [&](Value* value, double factor) {
    return emitter.compute(Op::Mul, ir::kFloat32, {value, llvm::ConstantFP::get(type, factor)});
  };
  switch (op) {
    case Op::Div:
      return emitter.compute(Op::Mul, ir::kFloat32,
                             {x, emitter.intrinsic("rcp.approx.ftz.f", {operands[1]})});
    case Op::Exp2:
      return emitter.intrinsic(fmt::format("ex2.approx{}", ftz), {x}, {type});
    case Op::Exp:
      return approximate(emitter, Op::Exp2, {scaled(x, llvm::numbers::log2e)});
    case Op::Exp10:
      return approximate(emitter, Op::Exp2, {scaled(x, llvm::numbers::ln10 / llvm::numbers::ln2)});
    case Op::Log2:
      return instruction("lg2");
    case Op::Log:
      return scaled(instruction("lg2"), llvm::numbers::ln2);
    case Op::Log10:
      return scaled(instruction("lg2"), llvm::numbers::ln2 / llvm::numbers::ln10);
    case Op::Sqrt:
      return instruction("sqrt");
    case Op::Rsqrt:
      return instruction("rsqrt");
    case Op::Sin:
      return instruction("sin");
    case Op::Cos:
      return instruction("cos");
    case Op::Tan:
      return approximate(emitter, Op::Div, Values{instruction("sin"), instruction("cos")});
    case Op::Tanh: {
      llvm::CallInst* tanh = builder.CreateIntrinsic(type, llvm::Intrinsic::tanh, {x});
      tanh->setHasApproxFunc(true);
      return tanh;
    }
    default:
      return nullptr;
  }
}

llvm::Intrinsic::ID exact_instruction(Op op) {
  switch (op) {
    case Op::Sqrt:
      return llvm::Intrinsic::sqrt;
    case Op::Floor:
      return llvm::Intrinsic::floor;
    case Op::Ceil:
      return llvm::Intrinsic::ceil;
    case Op::Trunc:
      return llvm::Intrinsic::trunc;
    case Op::NearbyInt:
      return llvm::Intrinsic::roundeven;
    default:
      return llvm::Intrinsic::not_intrinsic;
  }
}

bool is_in_libdevice(Op op) {
  return llvm::is_contained(
      {Op::Mod,   Op::Exp,   Op::Exp2,  Op::Exp10, Op::Expm1, Op::Log,   Op::Log2,
       Op::Log10, Op::Log1p, Op::Rsqrt, Op::Sin,   Op::Cos,   Op::Tan,   Op::Asin,
       Op::Acos,  Op::Atan,  Op::Sinh,  Op::Cosh,  Op::Tanh,  Op::Asinh, Op::Acosh,
       Op::Atanh, Op::Erf,   Op::Round, Op::Pow,   Op::Atan2, Op::Hypot},
      op);
}

Value* call_libdevice(Emitter& emitter, Op op, llvm::ArrayRef<Value*> operands) {
  llvm::Type* type = operands[0]->getType();
  const std::string name = fmt::format("__nv_{}{}", op == Op::Mod ? "fmod" : ir::info(op).name,
                                       type->isFloatTy() ? "f" : "");
  const llvm::SmallVector<llvm::Type*> parameters(operands.size(), type);
  llvm::CallInst* call = emitter.builder().CreateCall(
      emitter.module().getOrInsertFunction(name, llvm::FunctionType::get(type, parameters, false)),
      operands);
  call->setDoesNotAccessMemory();
  call->setDoesNotThrow();
  call->addFnAttr(llvm::Attribute::WillReturn);
  return call;
}

}  // namespace

Value* emit_math(Emitter& emitter, Op op, llvm::ArrayRef<Value*> operands) {
  if (op == Op::FastRcp) return emitter.intrinsic("rcp.approx.ftz.f", {operands[0]});
  const Op function = accurate_form(op);
  // For the last two, libdevice has nothing better than the instruction.
  const bool may_approximate =
      emitter.fast_math() || function != op || op == Op::Exp2 || op == Op::Rsqrt;
  if (may_approximate && operands[0]->getType()->isFloatTy()) {
    if (Value* result = approximate(emitter, function, operands)) return result;
  }
  if (const llvm::Intrinsic::ID id = exact_instruction(function)) {
    return emitter.builder().CreateUnaryIntrinsic(id, operands[0]);
  }
  return is_in_libdevice(function) ? call_libdevice(emitter, function, operands) : nullptr;
}

Value* emit_ieee(Emitter& emitter, Op op, ir::Type type, llvm::ArrayRef<Value*> operands,
                 ir::Rounding rounding) {
  const std::string_view name = ir::info(op).name;
  if (type.bits() >= 32) {
    constexpr const char* kModes[] = {"rn", "rz", "rp", "rm"};
    return emitter.intrinsic(
        fmt::format("{}.{}.{}", name.substr(name.find('_') + 1), kModes[static_cast<int>(rounding)],
                    type == ir::kFloat32 ? 'f' : 'd'),
        operands);
  }
  if (rounding != ir::Rounding::Nearest) {
    throw CompileError(
        emitter.location(),
        fmt::format("{} on {} can only round to nearest; cast its operands to float32", name,
                    type.name()));
  }
  // Rounding twice is harmless when the first result is this much wider than the second.
  const ir::Type wide = op == Op::IeeeFma ? ir::kFloat64 : ir::kFloat32;
  if (op == Op::IeeeFma && type.bits() == 16 &&
      (type == ir::kFloat16 || emitter.target().has(Feature::AsyncCopy))) {
    return emitter.builder().CreateFMA(operands[0], operands[1], operands[2]);
  }
  Values widened;
  for (Value* operand : operands) widened.push_back(emitter.convert(operand, type, wide));
  return emitter.convert(emit_ieee(emitter, op, wide, widened, rounding), wide, type);
}

}  // namespace tirc::codegen::device
