// Scalar arithmetic as LLVM IR, the same for every target.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <unordered_map>

#include "ir/expr.h"

namespace tirc::codegen {

// Emits constants, variables, arithmetic, comparisons, casts, selects and short circuits at the
// builder's insertion point. Nothing that it emits traps or is poison: dividing by zero gives an
// unspecified value, and a shift by the width or more shifts every bit out.
class ScalarEmitter {
 public:
  explicit ScalarEmitter(llvm::IRBuilder<>& builder) : builder_(builder) {}
  virtual ~ScalarEmitter() = default;

  llvm::IRBuilder<>& builder() const { return builder_; }
  // Bool is i1, an 8-bit float is i8, and a pointer or tensor map is a generic pointer.
  llvm::Type* scalar_type(ir::Type type) const;
  // Added to the end of the current function.
  llvm::BasicBlock* make_block(const char* name) const;

  void bind(const ir::Var& var, llvm::Value* value) { values_[var.id()] = value; }
  // Override to add loads, addresses and further operations; those that are left are a bug.
  virtual llvm::Value* emit(const ir::Expr& expr);

  // A pure operation on scalars. `type` is that of the last operand.
  virtual llvm::Value* compute(ir::Op op, ir::Type type, llvm::ArrayRef<llvm::Value*> operands);
  // Op::Cast: correctly rounded for every pair of types.
  llvm::Value* convert(llvm::Value* value, ir::Type from, ir::Type to);

 protected:
  // Whether `expr` may be evaluated where the program would have skipped it.
  virtual bool may_speculate(const ir::Expr& expr) const;
  // What to divide `dividend` by in place of `divisor`, so that the instruction cannot trap.
  virtual llvm::Value* safe_divisor(llvm::Value* dividend, llvm::Value* divisor, bool is_signed);
  // From float32 or float64 to an integer of 32 or 64 bits, saturating.
  virtual llvm::Value* truncate_to_integer(llvm::Value* value, ir::Type to);
  virtual llvm::Value* float32_to_float8(llvm::Value* value, ir::Type to);
  virtual llvm::Value* float8_to_float32(llvm::Value* value, ir::Type from);

  // `compute` on 16- or 8-bit floats, done in float32.
  llvm::Value* compute_widened(ir::Op op, ir::Type type, llvm::ArrayRef<llvm::Value*> operands);

 private:
  llvm::Value* emit_call(const ir::Call& call, ir::Type type);
  llvm::Value* emit_choice(const ir::Expr& condition, const ir::Expr& a, const ir::Expr& b);
  llvm::Value* compute_integer(ir::Op op, bool is_signed, llvm::Value* a, llvm::Value* b);
  llvm::Value* compute_float(ir::Op op, llvm::Value* a, llvm::Value* b);
  llvm::Value* divide(ir::Op op, bool is_signed, llvm::Value* a, llvm::Value* b);
  llvm::Value* shift(ir::Op op, bool is_signed, llvm::Value* a, llvm::Value* b);

  llvm::IRBuilder<>& builder_;
  std::unordered_map<uint64_t, llvm::Value*> values_;  // By Var::id.
};

inline bool is_float8(ir::Type type) { return type.is_float() && type.bits() == 8; }

}  // namespace tirc::codegen
