// The expressions of one kernel, and the tools that each family of operations builds with.
#pragma once

#include "codegen/device/annotations.h"
#include "codegen/device/memory.h"
#include "codegen/scalar.h"
#include "ir/function.h"

namespace tirc::codegen::device {

using Values = llvm::SmallVector<llvm::Value*>;

// A vector of narrow lanes is held as the registers that hold it on the GPU: float16x8 is
// <4 x i32>, and int8x2 is i16. Operations work on single lanes, and packing.h pairs them up again.
class Emitter : public ScalarEmitter {
 public:
  Emitter(llvm::IRBuilder<>& builder, const ir::DeviceFunction& kernel, const Target& target,
          bool fast_math, Annotations& annotations);

  const ir::DeviceFunction& kernel() const { return kernel_; }
  const Target& target() const { return target_; }
  bool fast_math() const { return fast_math_; }
  Annotations& annotations() const { return annotations_; }
  Memory& memory() { return memory_; }
  llvm::Module& module() const { return *builder().GetInsertBlock()->getModule(); }

  // Of the statement being emitted.
  const Location& location() const { return location_; }
  void set_location(const Location& location);

  llvm::Value* emit(const ir::Expr& expr) override;
  llvm::Value* emit_int32(const ir::Expr& expr);
  // For its effect alone.
  void evaluate(const ir::Expr& expr);
  llvm::Value* compute(ir::Op op, ir::Type type, llvm::ArrayRef<llvm::Value*> operands) override;

  // How a value lies in memory, which differs from how `emit` gives it only for a scalar Bool.
  llvm::Type* stored_type(ir::Type type) const;
  llvm::Value* to_stored(llvm::Value* value);
  llvm::Value* from_stored(llvm::Value* bits, ir::Type type);

  llvm::Value* make_vector(ir::Type type, llvm::ArrayRef<llvm::Value*> lanes);
  llvm::Value* lane(llvm::Value* vector, ir::Type type, int index);
  // The bits of `value` as pieces of type `piece`, lowest first; and the inverse.
  Values split(llvm::Value* value, llvm::Type* piece);
  llvm::Value* join(llvm::ArrayRef<llvm::Value*> pieces, llvm::Type* type);
  // The members of a call's result, or the result itself if it is not a structure.
  Values members(llvm::Value* result);

  // Calls llvm.nvvm.`name`. `overloads` are the types that the name leaves open.
  llvm::CallInst* intrinsic(const std::string& name, llvm::ArrayRef<llvm::Value*> operands = {},
                            llvm::ArrayRef<llvm::Type*> overloads = {});
  // Inline PTX with effects, which keeps its place among the kernel's memory accesses. It numbers
  // its results from $0, then its operands; the first `tied` operands share their results'
  // registers.
  llvm::CallInst* assembly(const std::string& text, llvm::ArrayRef<llvm::Type*> results,
                           llvm::ArrayRef<llvm::Value*> operands, size_t tied = 0);

 private:
  bool may_speculate(const ir::Expr& expr) const override;
  llvm::Value* safe_divisor(llvm::Value* dividend, llvm::Value* divisor, bool is_signed) override;
  llvm::Value* truncate_to_integer(llvm::Value* value, ir::Type to) override;
  llvm::Value* float32_to_float8(llvm::Value* value, ir::Type to) override;
  llvm::Value* float8_to_float32(llvm::Value* value, ir::Type from) override;

  llvm::Value* emit_operation(const ir::Expr& expr, const ir::Call& call);
  llvm::Value* emit_by_lanes(const ir::Call& call, ir::Type type);

  const ir::DeviceFunction& kernel_;
  const Target& target_;
  bool fast_math_;
  Annotations& annotations_;
  Location location_;
  Memory memory_;
};

// An operand that the operation table says is a constant.
int64_t constant_operand(const ir::Expr& expr);
const ir::Address& address_operand(const ir::Expr& expr);
// An Address in shared memory, as the 32-bit integer that inline PTX takes.
llvm::Value* shared_address(Emitter& emitter, const ir::Address& address);
// As PTX spells it in a conversion or a matrix instruction: "f16", "e4m3", "s8".
std::string ptx_type(ir::Type type);
// "$first, $first+1, ..." for inline PTX.
std::string operand_list(size_t first, size_t count);
// A loop around what `poll` emits, until that gives true.
llvm::Value* spin_until(Emitter& emitter, llvm::function_ref<llvm::Value*()> poll);
// Tells ptxas not to unroll the loop that `back_edge` closes.
void forbid_unrolling(llvm::Instruction* back_edge);

// The families. Those that take any operation give null for one that is not theirs.
llvm::Value* emit_atomic(Emitter& emitter, const ir::Call& call, ir::Type type, bool is_used);
llvm::Value* emit_synchronization(Emitter& emitter, const ir::Call& call);
llvm::Value* emit_async_copy(Emitter& emitter, const ir::Call& call);
llvm::Value* emit_matrix(Emitter& emitter, const ir::Call& call, ir::Type type);
llvm::Value* emit_cluster(Emitter& emitter, const ir::Call& call, ir::Type type);
llvm::Value* emit_tensor_memory(Emitter& emitter, const ir::Call& call, ir::Type type);
llvm::Value* emit_print(Emitter& emitter, const std::string& format,
                        llvm::ArrayRef<ir::Expr> operands);
// On float32 or float64.
llvm::Value* emit_math(Emitter& emitter, ir::Op op, llvm::ArrayRef<llvm::Value*> operands);
llvm::Value* emit_ieee(Emitter& emitter, ir::Op op, ir::Type type,
                       llvm::ArrayRef<llvm::Value*> operands, ir::Rounding rounding);

}  // namespace tirc::codegen::device
