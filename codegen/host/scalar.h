// Scalar expressions on the host.
//
// Whatever its type, an integer, boolean or address is held as an i64, as wrap_to gives it, and a
// float as a double that its type holds exactly. So a value needs no conversion to be a tirc_value,
// and no code needs the compiler's support library for half precision.
#pragma once

#include <unordered_map>

#include "ir/expr.h"

namespace llvm {
class IRBuilderBase;
class Type;
class Value;
}  // namespace llvm

namespace tirc::codegen::host {

// Throws CompileError unless ScalarEmitter can evaluate `expr`.
void require_host_scalar(const ir::Expr& expr, const Location& location);

// Calls an external C function, whose prototype the operands give.
llvm::Value* call_external(llvm::IRBuilderBase& builder, std::string_view name, llvm::Type* result,
                           const std::vector<llvm::Value*>& operands);

// Nothing that it emits traps or branches: division by zero gives zero.
class ScalarEmitter {
 public:
  explicit ScalarEmitter(llvm::IRBuilderBase& builder) : builder_(builder) {}

  void bind(const ir::Var& var, llvm::Value* value) { variables_[var.id()] = value; }
  llvm::Value* emit(const ir::Expr& expr);
  // As an i1.
  llvm::Value* emit_condition(const ir::Expr& expr);

  llvm::Type* held_as(ir::Type type) const;
  // Wraps an i64, or rounds a double, to `type`.
  llvm::Value* fit(ir::Type type, llvm::Value* value);
  // An i64 whose low bits are the value as memory holds it.
  llvm::Value* to_bits(ir::Type type, llvm::Value* value);
  llvm::Value* divide(ir::Op op, ir::Type type, llvm::Value* a, llvm::Value* b);

 private:
  using Values = std::vector<llvm::Value*>;

  llvm::Value* emit_call(const ir::Call& call, ir::Type type);
  llvm::Value* integer_operation(ir::Op op, ir::Type type, const Values& operands);
  llvm::Value* float_operation(ir::Op op, const Values& operands);
  llvm::Value* shift(ir::Op op, ir::Type type, llvm::Value* a, llvm::Value* b);
  llvm::Value* convert(ir::Type from, ir::Type to, llvm::Value* value);
  llvm::Value* from_bits(ir::Type type, llvm::Value* bits);

  llvm::IRBuilderBase& builder_;
  std::unordered_map<uint64_t, llvm::Value*> variables_;
};

}  // namespace tirc::codegen::host
