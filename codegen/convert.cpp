// ScalarEmitter's conversions between types.
#include <cmath>

#include "codegen/scalar.h"

namespace tirc::codegen {
namespace {

using llvm::Value;
using Builder = llvm::IRBuilder<>;

// Rounding to odd keeps a trace of every dropped bit, so that a second rounding, to a type at least
// two bits narrower, gives what rounding the original would have.
Value* float64_to_odd_float32(Builder& builder, Value* value) {
  Value* nearest = builder.CreateFPTrunc(value, builder.getFloatTy());
  Value* rounded = builder.CreateFPExt(nearest, builder.getDoubleTy());
  Value* inexact = builder.CreateFCmpONE(rounded, value);
  Value* is_negative = builder.CreateIsNeg(builder.CreateBitCast(value, builder.getInt64Ty()));
  Value* grew = builder.CreateXor(builder.CreateFCmpOGT(rounded, value), is_negative);
  Value* bits = builder.CreateBitCast(nearest, builder.getInt32Ty());
  Value* truncated = builder.CreateSub(bits, builder.CreateZExt(grew, builder.getInt32Ty()));
  return builder.CreateBitCast(builder.CreateSelect(inexact, builder.CreateOr(truncated, 1), bits),
                               builder.getFloatTy());
}

Value* integer_to_odd_float32(Builder& builder, Value* value, bool is_signed) {
  Value* is_negative = is_signed ? builder.CreateIsNeg(value) : builder.getFalse();
  Value* magnitude = builder.CreateSelect(is_negative, builder.CreateNeg(value), value);
  Value* zeros = builder.CreateBinaryIntrinsic(llvm::Intrinsic::ctlz,
                                               builder.CreateOr(magnitude, 1), builder.getFalse());
  Value* ones = llvm::Constant::getAllOnesValue(value->getType());
  Value* dropped = builder.CreateLShr(builder.CreateLShr(ones, 24), zeros);
  Value* carry = builder.CreateAdd(builder.CreateAnd(magnitude, dropped), dropped);
  Value* kept = builder.CreateAnd(builder.CreateOr(magnitude, carry), builder.CreateNot(dropped));
  Value* result = builder.CreateUIToFP(kept, builder.getFloatTy());
  return builder.CreateSelect(is_negative, builder.CreateFNeg(result), result);
}

struct Float8Format {
  int mantissa_bits;
  int bias;
  float largest;
};

Float8Format float8_format(ir::Type type) {
  return type.scalar == ir::Scalar::Float8E4M3 ? Float8Format{3, 7, 448}
                                               : Float8Format{2, 15, 57344};
}

}  // namespace

Value* ScalarEmitter::convert(Value* value, ir::Type from, ir::Type to) {
  from = from.element();
  to = to.element();
  if (from == to) return value;
  if (is_float8(from)) return convert(float8_to_float32(value, from), ir::kFloat32, to);
  if (to.is_bool()) {
    Value* zero = llvm::Constant::getNullValue(value->getType());
    return from.is_float() ? builder_.CreateFCmpUNE(value, zero)
                           : builder_.CreateICmpNE(value, zero);
  }
  if (is_float8(to) || to == ir::kBFloat16) {
    if (from == ir::kFloat64) {
      value = float64_to_odd_float32(builder_, value);
    } else if (from.is_integer() && from.bits() > 16 && to == ir::kBFloat16) {
      value = integer_to_odd_float32(builder_, value, from.is_signed());
    } else {
      value = convert(value, from, ir::kFloat32);
    }
    return is_float8(to) ? float32_to_float8(value, to)
                         : builder_.CreateFPTrunc(value, scalar_type(to));
  }
  if (!from.is_float()) {
    if (!to.is_float()) return builder_.CreateIntCast(value, scalar_type(to), from.is_signed());
    return from.is_signed() ? builder_.CreateSIToFP(value, scalar_type(to))
                            : builder_.CreateUIToFP(value, scalar_type(to));
  }
  if (from.bits() == 16) value = builder_.CreateFPExt(value, builder_.getFloatTy());
  if (to.is_float()) return builder_.CreateFPCast(value, scalar_type(to));
  return builder_.CreateTrunc(truncate_to_integer(value, to.bits() < 32 ? ir::kInt32 : to),
                              scalar_type(to));
}

Value* ScalarEmitter::truncate_to_integer(Value* value, ir::Type to) {
  const auto id = to.is_signed() ? llvm::Intrinsic::fptosi_sat : llvm::Intrinsic::fptoui_sat;
  return builder_.CreateIntrinsic(scalar_type(to), id, {value});
}

Value* ScalarEmitter::float32_to_float8(Value* value, ir::Type to) {
  const Float8Format format = float8_format(to);
  const int dropped = 23 - format.mantissa_bits;
  const auto real = [&](double x) { return llvm::ConstantFP::get(builder_.getFloatTy(), x); };
  const auto bits_of = [&](Value* x) { return builder_.CreateBitCast(x, builder_.getInt32Ty()); };
  Value* magnitude = builder_.CreateMinNum(
      builder_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, value), real(format.largest));

  // Adding a number whose last place is the smallest subnormal rounds to a multiple of that.
  Value* anchor = real(std::ldexp(1.0, dropped + 1 - format.bias));
  Value* subnormal =
      builder_.CreateSub(bits_of(builder_.CreateFAdd(magnitude, anchor)), bits_of(anchor));

  Value* bits = bits_of(magnitude);
  Value* is_odd = builder_.CreateAnd(builder_.CreateLShr(bits, dropped), 1);
  const uint32_t under_half = (1U << (dropped - 1)) - 1;
  Value* rebiased =
      builder_.CreateSub(bits, builder_.getInt32(((127U - format.bias) << 23) - under_half));
  Value* normal = builder_.CreateLShr(builder_.CreateAdd(rebiased, is_odd), dropped);

  Value* is_small = builder_.CreateFCmpOLT(magnitude, real(std::ldexp(1.0, 1 - format.bias)));
  Value* code = builder_.CreateSelect(is_small, subnormal, normal);
  code = builder_.CreateOr(code, builder_.CreateAnd(builder_.CreateLShr(bits_of(value), 24), 0x80));
  code = builder_.CreateSelect(builder_.CreateFCmpUNO(value, value), builder_.getInt32(0x7f), code);
  return builder_.CreateTrunc(code, builder_.getInt8Ty());
}

Value* ScalarEmitter::float8_to_float32(Value* value, ir::Type from) {
  const auto as_float16 = [&](Value* bits) {
    return builder_.CreateFPExt(builder_.CreateBitCast(bits, builder_.getHalfTy()),
                                builder_.getFloatTy());
  };
  Value* code = builder_.CreateSExt(value, builder_.getInt16Ty());
  if (from.scalar == ir::Scalar::Float8E5M2) return as_float16(builder_.CreateShl(code, 8));
  // With a zero above its exponent, e4m3 is a float16 that is 256 times too small.
  Value* small = as_float16(builder_.CreateAnd(builder_.CreateShl(code, 7), 0xbfff));
  Value* scaled = builder_.CreateFMul(small, llvm::ConstantFP::get(builder_.getFloatTy(), 256));
  Value* is_nan = builder_.CreateICmpEQ(builder_.CreateAnd(code, 0x7f), builder_.getInt16(0x7f));
  return builder_.CreateSelect(is_nan, llvm::ConstantFP::getNaN(builder_.getFloatTy()), scaled);
}

}  // namespace tirc::codegen
