#include "codegen/host/function_builder.h"

#include <llvm/IR/InstIterator.h>

#include "codegen/host/host_scalar.h"
#include "tirc/abi.h"

namespace tirc::codegen::host {
namespace {

using ir::Op;
using llvm::Value;

bool has_half_floats(const llvm::Module& module) {
  for (const llvm::Function& function : module) {
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      if (instruction.getType()->is16bitFPTy()) return true;
    }
  }
  return false;
}

}  // namespace

llvm::GlobalVariable* define_constant(llvm::Module& module, llvm::Constant* value) {
  return new llvm::GlobalVariable(module, value->getType(), true, llvm::GlobalValue::PrivateLinkage,
                                  value);
}

llvm::GlobalVariable* define_string(llvm::Module& module, std::string_view text) {
  return define_constant(module, llvm::ConstantDataArray::getString(module.getContext(), text));
}

FunctionBuilder::FunctionBuilder(llvm::Module& module)
    : llvm::IRBuilder<>(module.getContext()),
      ScalarEmitter(static_cast<llvm::IRBuilder<>&>(*this)),
      module(module) {}

void FunctionBuilder::begin(std::string_view name, llvm::Type* result,
                            llvm::ArrayRef<llvm::Type*> parameters) {
  function = llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                    llvm::GlobalValue::InternalLinkage, name, module);
  function->setDoesNotThrow();
  function->setUWTableKind(llvm::UWTableKind::Default);  // For debuggers and profilers.
  SetInsertPoint(llvm::BasicBlock::Create(getContext(), "entry", function));
}

Value* FunctionBuilder::call_external(std::string_view name, llvm::Type* result,
                                      const std::vector<Value*>& operands) {
  std::vector<llvm::Type*> types;
  for (const Value* operand : operands) types.push_back(operand->getType());
  return CreateCall(module.getOrInsertFunction(name, llvm::FunctionType::get(result, types, false)),
                    operands);
}

Value* FunctionBuilder::allocate_words(size_t count, size_t alignment) {
  return new llvm::AllocaInst(llvm::ArrayType::get(getInt64Ty(), count), 0, nullptr,
                              llvm::Align(alignment), "", function->getEntryBlock().begin());
}

Value* FunctionBuilder::load_word(llvm::Type* type, Value* words, size_t index) {
  return CreateLoad(type, CreateConstGEP1_64(getInt64Ty(), words, index));
}

void FunctionBuilder::store_word(Value* value, Value* words, size_t index) {
  CreateStore(value, CreateConstGEP1_64(getInt64Ty(), words, index));
}

void FunctionBuilder::bind_argument(const ir::Var& var, Value* arguments, size_t index) {
  const ir::Type type = var.type();
  const ir::Type packed = type == ir::kPointer ? type : type.is_float() ? ir::kFloat64 : ir::kInt64;
  bind(var, convert(load_word(scalar_type(packed), arguments, index), packed, type));
}

Value* FunctionBuilder::compute(Op op, ir::Type type, llvm::ArrayRef<Value*> operands) {
  if (!type.is_float()) return ScalarEmitter::compute(op, type, operands);
  if (type.bits() < 32) return compute_widened(op, type, operands);
  if (op == Op::Sqrt) return CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, operands[0]);
  if (op == Op::Rsqrt) {
    return CreateFDiv(llvm::ConstantFP::get(scalar_type(type), 1),
                      compute(Op::Sqrt, type, operands));
  }
  if (op != Op::Mod && !is_in_libm(op)) return ScalarEmitter::compute(op, type, operands);
  const std::string_view name = op == Op::Mod ? "fmod" : info(op).name;
  return call_external(fmt::format("{}{}", name, type == ir::kFloat32 ? "f" : ""),
                       scalar_type(type), operands);
}

void define_half_conversions(llvm::Module& module) {
  if (!has_half_floats(module)) return;
  FunctionBuilder builder(module);
  llvm::Type* half = builder.getHalfTy();  // A bfloat16 is returned in the same register.
  llvm::Type* single = builder.getFloatTy();
  llvm::Type* real = builder.getDoubleTy();
  const auto define_narrowing = [&](const char* name, llvm::Type* from, int format) {
    builder.begin(name, half, {from});
    Value* value = builder.CreateFPExt(builder.function->getArg(0), real);
    Value* bits = builder.call_external("tirc_encode_float", builder.getInt64Ty(),
                                        {builder.getInt32(format), value});
    builder.CreateRet(builder.CreateBitCast(builder.CreateTrunc(bits, builder.getInt16Ty()), half));
  };
  define_narrowing("__truncsfhf2", single, TIRC_FLOAT16);
  define_narrowing("__truncdfhf2", real, TIRC_FLOAT16);
  define_narrowing("__truncsfbf2", single, TIRC_BFLOAT16);

  builder.begin("__extendhfsf2", single, {half});
  Value* bits = builder.CreateBitCast(builder.function->getArg(0), builder.getInt16Ty());
  Value* value = builder.call_external(
      "tirc_decode_float", real,
      {builder.getInt32(TIRC_FLOAT16), builder.CreateZExt(bits, builder.getInt64Ty())});
  builder.CreateRet(builder.CreateFPTrunc(value, single));
}

}  // namespace tirc::codegen::host
