// What the functions of a stub have in common. Includes LLVM.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "codegen/host/scalar.h"
#include "ir/function.h"

namespace tirc::codegen::host {

// A constant that no other object sees.
inline llvm::GlobalVariable* define_constant(llvm::Module& module, llvm::Constant* value) {
  return new llvm::GlobalVariable(module, value->getType(), true, llvm::GlobalValue::PrivateLinkage,
                                  value);
}

inline llvm::GlobalVariable* define_string(llvm::Module& module, std::string_view text) {
  return define_constant(module, llvm::ConstantDataArray::getString(module.getContext(), text));
}

// Builds one function, which is local to the object. Memory is addressed in words of 8 bytes.
class FunctionBuilder : public llvm::IRBuilder<> {
 public:
  explicit FunctionBuilder(llvm::Module& module)
      : llvm::IRBuilder<>(module.getContext()), module(module), scalars(*this) {}

  void begin(std::string_view name, llvm::Type* result, llvm::ArrayRef<llvm::Type*> parameters) {
    function = llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                      llvm::GlobalValue::InternalLinkage, name, module);
    function->setDoesNotThrow();
    function->setUWTableKind(llvm::UWTableKind::Default);  // For debuggers and profilers.
    SetInsertPoint(new_block());
  }

  llvm::BasicBlock* new_block() { return llvm::BasicBlock::Create(getContext(), "", function); }

  llvm::Value* allocate_words(size_t count, size_t alignment = 8) {
    llvm::BasicBlock& entry = function->getEntryBlock();
    return new llvm::AllocaInst(llvm::ArrayType::get(getInt64Ty(), count), 0, nullptr,
                                llvm::Align(alignment), "", entry.begin());
  }

  llvm::Value* word(llvm::Value* words, size_t index) {
    return CreateConstGEP1_64(getInt64Ty(), words, index);
  }
  llvm::Value* load_word(llvm::Type* type, llvm::Value* words, size_t index) {
    return CreateLoad(type, word(words, index));
  }
  void store_word(llvm::Value* value, llvm::Value* words, size_t index) {
    CreateStore(value, word(words, index));
  }

  // Gives each scalar parameter its value among the tirc_values at `arguments`.
  template <class Parameters>
  void bind_scalars(const Parameters& parameters, llvm::Value* arguments) {
    for (size_t i = 0; i < parameters.size(); ++i) {
      const ir::Var& var = parameters[i].scalar;
      if (!var) continue;
      llvm::Value* value = load_word(scalars.held_as(var.type()), arguments, i);
      // The runtime has checked that an integer fits.
      scalars.bind(var, var.type().is_float() ? scalars.fit(var.type(), value) : value);
    }
  }

  llvm::Module& module;
  ScalarEmitter scalars;
  llvm::Function* function = nullptr;
};

}  // namespace tirc::codegen::host
