// What the functions of a stub have in common. Includes LLVM.
#pragma once

#include <llvm/IR/Module.h>

#include "codegen/scalar.h"

namespace tirc::codegen::host {

// Constants that no other object sees.
llvm::GlobalVariable* define_constant(llvm::Module& module, llvm::Constant* value);
llvm::GlobalVariable* define_string(llvm::Module& module, std::string_view text);

// Builds one function at a time, local to the object. Memory is addressed in words of 8 bytes.
class FunctionBuilder : public llvm::IRBuilder<>, public ScalarEmitter {
 public:
  explicit FunctionBuilder(llvm::Module& module);

  void begin(std::string_view name, llvm::Type* result, llvm::ArrayRef<llvm::Type*> parameters);
  // Of a C function, whose prototype the operands give.
  llvm::Value* call_external(std::string_view name, llvm::Type* result,
                             const std::vector<llvm::Value*>& operands);

  llvm::Value* allocate_words(size_t count, size_t alignment = 8);
  llvm::Value* load_word(llvm::Type* type, llvm::Value* words, size_t index);
  void store_word(llvm::Value* value, llvm::Value* words, size_t index);

  // Gives each scalar parameter its value among the tirc_values at `arguments`.
  template <class Parameters>
  void bind_scalars(const Parameters& parameters, llvm::Value* arguments) {
    for (size_t i = 0; i < parameters.size(); ++i) {
      if (parameters[i].scalar) bind_argument(parameters[i].scalar, arguments, i);
    }
  }
  void bind_argument(const ir::Var& var, llvm::Value* arguments, size_t index);

  // Adds the mathematical functions.
  llvm::Value* compute(ir::Op op, ir::Type type, llvm::ArrayRef<llvm::Value*> operands) override;

  llvm::Module& module;
  llvm::Function* function = nullptr;
};

// LLVM converts 16-bit floats by calling the compiler's support library, and the one that a user
// links may be too old to have the functions. So a stub that has such floats brings its own.
void define_half_conversions(llvm::Module& module);

}  // namespace tirc::codegen::host
