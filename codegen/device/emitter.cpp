#include "codegen/device/emitter.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>

#include <numeric>
#include <utility>

#include "codegen/device/imported.h"
#include "ir/visitor.h"

namespace tirc::codegen::device {
namespace {

using ir::Op;
using llvm::Value;

int lanes_per_register(ir::Type type) {
  return std::gcd(type.lanes, std::max(1, 32 / type.bits()));
}

llvm::Type* repeated(llvm::Type* piece, size_t count) {
  return count == 1 ? piece : llvm::FixedVectorType::get(piece, count);
}

std::string register_constraint(llvm::Type* type) {
  if (type->isPointerTy()) return type->getPointerAddressSpace() == kSharedSpace ? "r" : "l";
  if (type->isFloatTy()) return "f";
  if (type->isDoubleTy()) return "d";
  const unsigned bits = type->getPrimitiveSizeInBits();
  return bits == 1 ? "b" : bits == 16 ? "h" : bits == 32 ? "r" : "l";
}

// Whether the operation has an instruction for 16-bit floats.
bool is_native_to_16_bits(Op op) {
  return llvm::is_contained({Op::Add, Op::Sub, Op::Mul, Op::Min, Op::Max, Op::MinNan, Op::MaxNan,
                             Op::Neg, Op::Abs, Op::Eq, Op::Ne, Op::Lt, Op::Le},
                            op);
}

}  // namespace

Emitter::Emitter(llvm::IRBuilder<>& builder, const ir::DeviceFunction& kernel, const Target& target,
                 bool fast_math, Annotations& annotations)
    : ScalarEmitter(builder),
      kernel_(kernel),
      target_(target),
      fast_math_(fast_math),
      annotations_(annotations),
      memory_(*this, kernel.body) {}

void Emitter::set_location(const Location& location) {
  location_ = location;
  builder().SetCurrentDebugLocation(annotations_.locate(location));
}

Value* Emitter::emit(const ir::Expr& expr) {
  const ir::Type type = expr.type();
  if (const auto* call = expr.as<ir::Call>()) return emit_operation(expr, *call);
  if (const auto* load = expr.as<ir::Load>()) return memory_.load(load->view, load->indices, type);
  if (const auto* address = expr.as<ir::Address>()) {
    return builder().CreateAddrSpaceCast(memory_.pointer(*address), builder().getPtrTy());
  }
  if (const auto* text = expr.as<ir::StringImm>()) {
    return builder().CreateAddrSpaceCast(
        builder().CreateGlobalString(text->value, "tirc_text", kGlobalSpace), builder().getPtrTy());
  }
  Value* value = ScalarEmitter::emit(expr);
  return expr.as<ir::Variable>() ? value : make_vector(type, Values(type.lanes, value));
}

Value* Emitter::emit_int32(const ir::Expr& expr) {
  return convert(emit(expr), expr.type(), ir::kInt32);
}

void Emitter::evaluate(const ir::Expr& expr) {
  const auto* call = expr.as<ir::Call>();
  if (call && ir::info(call->op).traits.atomic) {
    emit_atomic(*this, *call, expr.type(), /*is_used=*/false);
  } else {
    emit(expr);
  }
}

Value* Emitter::emit_operation(const ir::Expr& expr, const ir::Call& call) {
  const ir::OpInfo& op = ir::info(call.op);
  const ir::Type type = expr.type();
  if (!target_.has(op.feature)) {
    throw CompileError(location_, fmt::format("{} needs {}, and the target is {}", op.name,
                                              architectures_with(op.feature), target_.name));
  }
  if (op.traits.atomic) return emit_atomic(*this, call, type, /*is_used=*/true);
  if (Value* result = emit_synchronization(*this, call)) return result;
  if (Value* result = emit_async_copy(*this, call)) return result;
  if (Value* result = emit_matrix(*this, call, type)) return result;
  if (Value* result = emit_cluster(*this, call, type)) return result;
  if (Value* result = emit_tensor_memory(*this, call, type)) return result;
  switch (call.op) {
    case Op::IfThenElse:
      if (const auto* guarded = call.args[1].as<ir::Load>())
        memory().locate_ahead(guarded->view, guarded->indices);
      [[fallthrough]];
    case Op::And:
    case Op::Or:
    case Op::Select:
      return ScalarEmitter::emit(expr);
    case Op::Reinterpret:
      return from_stored(to_stored(emit(call.args[0])), type);
    case Op::ReadPointer:
      return emit(call.args[0]);
    case Op::MakeVector: {
      Values lanes;
      for (const ir::Expr& arg : call.args) {
        Value* value = emit(arg);
        for (int i = 0; i < arg.type().lanes; ++i) lanes.push_back(lane(value, arg.type(), i));
      }
      return make_vector(type, lanes);
    }
    case Op::ExtractLane:
      return lane(emit(call.args[0]), call.args[0].type(), constant_operand(call.args[1]));
    case Op::Assume:
      return builder().CreateAssumption(emit(call.args[0]));
    case Op::Print:
      return emit_print(*this, call.args[0].as<ir::StringImm>()->value,
                        llvm::ArrayRef(call.args).drop_front());
    case Op::DroppedAccess:
      // The simulator knows it from other printing by this prefix.
      emit_print(*this, "tirc.dropped " + call.args[0].as<ir::StringImm>()->value,
                 llvm::ArrayRef(call.args).drop_front(2));
      return emit(call.args[1]);
    case Op::Dp4a:
      return intrinsic("idp4a.s.s", {emit(call.args[0]), emit(call.args[1]), emit(call.args[2])});
    case Op::CallExtern:
      return emit_imported_call(*this, call, type);
    case Op::GridSize:
      return intrinsic("read.ptx.sreg.nctaid.x");
    default:
      TIRC_CHECK(!op.traits.has_effect, "{} reached the code generator", op.name);
      return emit_by_lanes(call, type);
  }
}

Value* Emitter::emit_by_lanes(const ir::Call& call, ir::Type type) {
  const bool is_ieee = ir::info(call.op).operand(call.args.size() - 1) == 'c';
  const ir::Type operand_type = call.args[0].type();
  Values vectors;
  for (const ir::Expr& arg : llvm::ArrayRef(call.args).drop_back(is_ieee)) {
    vectors.push_back(emit(arg));
  }
  Values results;
  for (int i = 0; i < type.lanes; ++i) {
    Values operands;
    for (Value* vector : vectors) operands.push_back(lane(vector, operand_type, i));
    if (is_ieee) {
      const auto rounding = static_cast<ir::Rounding>(constant_operand(call.args.back()));
      results.push_back(emit_ieee(*this, call.op, type.element(), operands, rounding));
    } else if (call.op == Op::Cast) {
      results.push_back(convert(operands[0], operand_type, type));
    } else {
      results.push_back(compute(call.op, operand_type.element(), operands));
    }
  }
  return make_vector(type, results);
}

Value* Emitter::compute(Op op, ir::Type type, llvm::ArrayRef<Value*> operands) {
  if (type.is_float() && type.bits() >= 32) {
    if (Value* result = emit_math(*this, op, operands)) return result;
  } else if (type.is_float() && !is_native_to_16_bits(op)) {
    return compute_widened(op, type, operands);
  }
  return ScalarEmitter::compute(op, type, operands);
}

bool Emitter::may_speculate(const ir::Expr& expr) const {
  return !ir::has_effect(expr) && !ir::contains(expr, [&](const ir::Expr& each) {
    const auto* load = each.as<ir::Load>();
    return load && !memory_.is_in_registers(load->view.storage);
  });
}

// The GPU never traps, but LLVM may assume that a divisor is not zero.
Value* Emitter::safe_divisor(Value* dividend, Value* divisor, bool is_signed) {
  return ScalarEmitter::safe_divisor(dividend, divisor,
                                     is_signed && llvm::isa<llvm::Constant>(divisor));
}

Value* Emitter::truncate_to_integer(Value* value, ir::Type to) {
  const char* wide = to.is_signed() ? "ll" : "ull";
  const char* narrow = to.is_signed() ? "i" : "ui";
  return intrinsic(fmt::format("{}2{}.rz", value->getType()->isFloatTy() ? 'f' : 'd',
                               to.bits() == 64 ? wide : narrow),
                   {value});
}

Value* Emitter::float32_to_float8(Value* value, ir::Type to) {
  if (!target_.has(Feature::Float8Mma)) return ScalarEmitter::float32_to_float8(value, to);
  Value* high = llvm::Constant::getNullValue(value->getType());
  return builder().CreateTrunc(intrinsic(fmt::format("ff.to.{}x2.rn", ptx_type(to)), {high, value}),
                               builder().getInt8Ty());
}

Value* Emitter::float8_to_float32(Value* value, ir::Type from) {
  if (!target_.has(Feature::Float8Mma)) return ScalarEmitter::float8_to_float32(value, from);
  Value* pair = intrinsic(fmt::format("{}x2.to.f16x2.rn", ptx_type(from)),
                          {builder().CreateZExt(value, builder().getInt16Ty())});
  return builder().CreateFPExt(builder().CreateExtractElement(pair, uint64_t{0}),
                               builder().getFloatTy());
}

llvm::Type* Emitter::stored_type(ir::Type type) const {
  const int group = lanes_per_register(type);
  llvm::Type* piece =
      group > 1 || type.is_bool() ? builder().getIntNTy(group * type.bits()) : scalar_type(type);
  return repeated(piece, type.lanes / group);
}

Value* Emitter::to_stored(Value* value) {
  if (!value->getType()->isIntegerTy(1)) return value;
  return builder().CreateZExt(value, builder().getInt8Ty());
}

Value* Emitter::from_stored(Value* bits, ir::Type type) {
  Value* value = builder().CreateBitOrPointerCast(bits, stored_type(type));
  return type == ir::kBool ? builder().CreateIsNotNull(value) : value;
}

Value* Emitter::make_vector(ir::Type type, llvm::ArrayRef<Value*> lanes) {
  if (type.lanes == 1) return lanes[0];
  const int group = lanes_per_register(type);
  Values stored;
  for (Value* each : lanes) stored.push_back(to_stored(each));
  Values registers;
  for (int first = 0; first < type.lanes; first += group) {
    registers.push_back(
        join(llvm::ArrayRef(stored).slice(first, group), stored_type(type.with_lanes(group))));
  }
  return join(registers, stored_type(type));
}

Value* Emitter::lane(Value* vector, ir::Type type, int index) {
  if (type.lanes == 1) return vector;
  const int group = lanes_per_register(type);
  Value* value =
      group == type.lanes ? vector : builder().CreateExtractElement(vector, index / group);
  if (group > 1) {
    value = builder().CreateBitCast(value, repeated(stored_type(type.element()), group));
    value = builder().CreateExtractElement(value, index % group);
  }
  return from_stored(value, type.element());
}

Values Emitter::split(Value* value, llvm::Type* piece) {
  const size_t count = value->getType()->getPrimitiveSizeInBits() / piece->getPrimitiveSizeInBits();
  Value* vector = builder().CreateBitCast(value, repeated(piece, count));
  if (count == 1) return {vector};
  Values pieces;
  for (size_t i = 0; i < count; ++i) pieces.push_back(builder().CreateExtractElement(vector, i));
  return pieces;
}

Value* Emitter::join(llvm::ArrayRef<Value*> pieces, llvm::Type* type) {
  if (pieces.size() == 1) return builder().CreateBitCast(pieces[0], type);
  Value* vector = llvm::PoisonValue::get(repeated(pieces[0]->getType(), pieces.size()));
  for (size_t i = 0; i < pieces.size(); ++i) {
    vector = builder().CreateInsertElement(vector, pieces[i], i);
  }
  return builder().CreateBitCast(vector, type);
}

Values Emitter::members(Value* result) {
  if (result->getType()->isVoidTy()) return {};
  if (!result->getType()->isStructTy()) return {result};
  Values values;
  for (unsigned i = 0; i < result->getType()->getStructNumElements(); ++i) {
    values.push_back(builder().CreateExtractValue(result, i));
  }
  return values;
}

llvm::CallInst* Emitter::intrinsic(const std::string& name, llvm::ArrayRef<Value*> operands,
                                   llvm::ArrayRef<llvm::Type*> overloads) {
  const llvm::Intrinsic::ID id = llvm::Intrinsic::lookupIntrinsicID("llvm.nvvm." + name);
  TIRC_CHECK(id != llvm::Intrinsic::not_intrinsic, "LLVM has no intrinsic llvm.nvvm.{}", name);
  llvm::Function* callee = llvm::Intrinsic::getOrInsertDeclaration(&module(), id, overloads);
  TIRC_CHECK(callee->arg_size() == operands.size(), "wrong operands for llvm.nvvm.{}", name);
  Values typed;
  for (const llvm::Argument& parameter : callee->args()) {
    typed.push_back(builder().CreateBitCast(operands[parameter.getArgNo()], parameter.getType()));
  }
  return builder().CreateCall(callee, typed);
}

llvm::CallInst* Emitter::assembly(const std::string& text, llvm::ArrayRef<llvm::Type*> results,
                                  llvm::ArrayRef<Value*> operands, size_t tied) {
  std::string constraints;
  for (llvm::Type* type : results) constraints += "=" + register_constraint(type) + ",";
  llvm::SmallVector<llvm::Type*> types;
  for (size_t i = 0; i < operands.size(); ++i) {
    types.push_back(operands[i]->getType());
    constraints += (i < tied ? std::to_string(i) : register_constraint(types.back())) + ",";
  }
  llvm::Type* result = results.size() == 1 ? results[0] : builder().getVoidTy();
  if (results.size() > 1) result = llvm::StructType::get(builder().getContext(), results);
  llvm::CallInst* call =
      builder().CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(result, types, false), text,
                                                constraints + "~{memory}", /*hasSideEffects=*/true),
                           operands);
  call->setConvergent();
  call->setDoesNotThrow();
  return call;
}

int64_t constant_operand(const ir::Expr& expr) {
  const std::optional<int64_t> value = ir::as_int(expr);
  TIRC_CHECK(value, "an operand that must be constant is not");
  return *value;
}

const ir::Address& address_operand(const ir::Expr& expr) {
  const auto* address = expr.as<ir::Address>();
  TIRC_CHECK(address, "an operand that must be an address is not");
  return *address;
}

std::string ptx_type(ir::Type type) {
  if (is_float8(type)) return type.scalar == ir::Scalar::Float8E4M3 ? "e4m3" : "e5m2";
  if (type.scalar == ir::Scalar::BFloat16) return "bf16";
  return fmt::format("{}{}", type.is_float() ? 'f' : type.is_signed() ? 's' : 'u', type.bits());
}

std::string operand_list(size_t first, size_t count) {
  std::string list;
  for (size_t i = 0; i < count; ++i) list += fmt::format("{}${}", i == 0 ? "" : ", ", first + i);
  return list;
}

void forbid_unrolling(llvm::Instruction* back_edge) {
  llvm::LLVMContext& context = back_edge->getContext();
  llvm::MDNode* loop = llvm::MDNode::getDistinct(
      context, {nullptr, llvm::MDNode::get(
                             context, llvm::MDString::get(context, "llvm.loop.unroll.disable"))});
  loop->replaceOperandWith(0, loop);
  back_edge->setMetadata(llvm::LLVMContext::MD_loop, loop);
}

}  // namespace tirc::codegen::device
