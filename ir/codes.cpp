#include "ir/codes.h"

#include <cmath>

#include "ir/builder.h"

namespace tirc::ir {
namespace {

// Of float32.
constexpr int kMantissaBits = 23;
constexpr int kBias = 127;
constexpr int kExponentMask = 0x7f800000;

constexpr int kFnuzNan = 0x80;
constexpr int kScaleNan = 0xff;
constexpr int kSmallestScaleBits = 1 << (kMantissaBits - 1);

struct Format {
  int mantissa_bits;
  int bias;
  bool is_fnuz;  // The code of negative zero means NaN.
};

Format format_of(Type type) {
  if (type.scalar == Scalar::Float4E2M1) return {1, 1, false};
  return type.scalar == Scalar::Float8E4M3Fnuz ? Format{3, 8, true} : Format{2, 16, true};
}

Expr left(const Expr& value, int count) { return binary(Op::Shl, value, count); }
Expr right(const Expr& value, int count) { return binary(Op::Shr, value, count); }
Expr masked(const Expr& value, int mask) { return binary(Op::BitAnd, value, mask); }
Expr bits_of(const Expr& value) { return reinterpret(kInt32, value); }
Expr real(double value) { return float_constant(kFloat32, value); }

// Adding a power of two whose last place is the format's leaves the rounded mantissa in the sum.
Expr encode_float(Type type, const Expr& value) {
  const Format format = format_of(type);
  const int dropped = kMantissaBits - format.mantissa_bits;
  const int least_exponent = (kBias + 1 - format.bias) << kMantissaBits;
  const Expr magnitude = call(Op::Min, {call(Op::Abs, {value}), real(largest_emulated(type))});
  const Expr exponent = maximum(masked(bits_of(magnitude), kExponentMask), least_exponent);
  const Expr power = reinterpret(kFloat32, exponent + (dropped << kMantissaBits));
  const Expr sum =
      call(Op::IeeeAdd, {magnitude, power, int32(static_cast<int>(Rounding::Nearest))});
  const Expr unsigned_code = masked(bits_of(sum), 0xff) + right(exponent - least_exponent, dropped);
  Expr code =
      binary(Op::BitOr, unsigned_code, masked(right(bits_of(value), 31), 1 << (type.bits() - 1)));
  if (!format.is_fnuz) return code;
  return select(call(Op::IsNan, {value}), int32(kFnuzNan),
                select(eq(unsigned_code, 0), int32(0), code));
}

Expr decode_float(Type type, const Expr& code) {
  const Format format = format_of(type);
  const int sign_bit = type.bits() - 1;
  const Expr magnitude = masked(code, (1 << sign_bit) - 1);
  const Expr normal = left(magnitude, kMantissaBits - format.mantissa_bits) +
                      ((kBias - format.bias) << kMantissaBits);
  const Expr subnormal = call(
      Op::Mul,
      {cast(kFloat32, magnitude), real(std::ldexp(1, 1 - format.bias - format.mantissa_bits))});
  const Expr bits = select(lt(magnitude, 1 << format.mantissa_bits), bits_of(subnormal), normal);
  const Expr value =
      reinterpret(kFloat32, binary(Op::BitOr, bits, left(right(code, sign_bit), 31)));
  return format.is_fnuz ? select(eq(code, kFnuzNan), real(NAN), value) : value;
}

Expr encode_scale(const Expr& value) {
  const Expr bits = masked(bits_of(value), INT32_MAX);
  const Expr rounded_up = minimum(right(bits - 1, kMantissaBits) + 1, kScaleNan - 1);
  return select(lt(kExponentMask, bits), int32(kScaleNan),
                select(le(bits, kSmallestScaleBits), int32(0), rounded_up));
}

Expr decode_scale(const Expr& code) {
  return select(eq(code, kScaleNan), real(NAN),
                reinterpret(kFloat32, maximum(left(code, kMantissaBits), kSmallestScaleBits)));
}

}  // namespace

Type working_type(Type type) {
  if (!type.is_emulated()) return type;
  if (type.scalar == Scalar::Int4) return {Scalar::Int8};
  return type.scalar == Scalar::UInt4 ? kCode : kFloat32;
}

double largest_emulated(Type type) {
  if (type.scalar == Scalar::Float8E8M0) return std::ldexp(1, kBias);
  const Format format = format_of(type);
  const int top_exponent = (1 << (type.bits() - 1 - format.mantissa_bits)) - 1;
  return std::ldexp(2 - std::ldexp(1, -format.mantissa_bits), top_exponent - format.bias);
}

Expr encode(Type type, const Expr& value) {
  if (value.type().is_integer())
    return binary(Op::BitAnd, cast(kCode, value), constant(kCode, 0xf));
  return cast(kCode,
              type.scalar == Scalar::Float8E8M0 ? encode_scale(value) : encode_float(type, value));
}

Expr decode(Type type, const Expr& code) {
  if (type.scalar == Scalar::UInt4) return code;
  const Expr wide = cast(kInt32, code);
  if (type.scalar == Scalar::Int4) return cast(working_type(type), (wide ^ 8) - 8);
  return type.scalar == Scalar::Float8E8M0 ? decode_scale(wide) : decode_float(type, wide);
}

}  // namespace tirc::ir
