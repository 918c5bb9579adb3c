// cvt between any two types.
#include <algorithm>
#include <cmath>

#include "simulator/instructions/scalar.h"

namespace tirc::simulator {
namespace {

constexpr int kNotToInteger = -1;

// `mode` is the place of the modifier among .rni, .rzi, .rmi and .rpi.
double round_to_integer(double value, int mode) {
  switch (mode) {
    case 0:
      return std::nearbyint(value);
    case 1:
      return std::trunc(value);
    case 2:
      return std::floor(value);
    case 3:
      return std::ceil(value);
    default:
      return value;
  }
}

uint64_t largest_of(const Type& type) { return low_mask(type.bits - type.is_signed()); }
int64_t least_of(const Type& type) { return type.is_signed() ? ~largest_of(type) : 0; }

uint64_t clamp_integer(uint64_t bits, const Type& from, const Type& to) {
  const uint64_t value = extend(bits, from);
  const bool is_negative = from.is_signed() && static_cast<int64_t>(value) < 0;
  return is_negative ? std::max<int64_t>(value, least_of(to)) : std::min(value, largest_of(to));
}

uint64_t integer_to_integer(const Scalar& s, const Inputs& in) {
  return s.saturate ? clamp_integer(in[0], s.source_type, s.type)
                    : extend(extend(in[0], s.source_type), s.type);
}

// .ftz applies to single precision alone.
double read_source(const Scalar& s, uint64_t bits) {
  return s.source_type.is_f32() ? read_real(s, bits, s.source_type)
                                : decode_float(bits, s.source_type);
}

uint64_t float_to_integer(const Scalar& s, const Inputs& in) {
  const double value = round_to_integer(read_source(s, in[0]), s.mode);
  if (std::isnan(value)) {
    const bool gives_top_bit = s.source_type.is_f64() || s.type.bits == 64;
    return gives_top_bit ? extend(1ULL << (s.type.bits - 1), s.type) : 0;
  }
  if (value >= static_cast<double>(largest_of(s.type))) return largest_of(s.type);
  if (value <= static_cast<double>(least_of(s.type))) return least_of(s.type);
  return value < 0 ? static_cast<int64_t>(value) : static_cast<uint64_t>(value);
}

uint64_t integer_to_float(const Scalar& s, const Inputs& in) {
  const uint64_t value = extend(in[0], s.source_type);
  const bool is_negative = s.source_type.is_signed() && static_cast<int64_t>(value) < 0;
  const uint64_t magnitude = is_negative ? -value : value;
  // Both parts are exact. For a narrower result the low one is only a sticky bit, and the sum is
  // exact too; otherwise the sum does the rounding.
  const uint64_t low_bits = magnitude >> 53 ? magnitude & low_mask(12) : 0;
  const double high = magnitude - low_bits;
  const double low = s.type.is_f64() || low_bits == 0 ? low_bits : 2048;
  return write_real(s, magnitude == 0 ? 0 : is_negative ? -high - low : high + low);
}

// Most conversions give one NaN. These keep its sign and the top of its payload.
bool keeps_payload(const Scalar& s) {
  const bool widens_bf16 = s.source_type.format.mantissa_bits == 7 && s.type.is_f32();
  return widens_bf16 || s.rounding == Rounding::NearestAway || s.source_type.is_f64() ||
         s.type.is_f64();
}

uint64_t convert_nan(const Scalar& s, uint64_t bits) {
  const int from = s.source_type.format.mantissa_bits;
  const auto& to = s.type.format;
  if (s.flush) bits = encode_float(NAN, s.source_type);
  const uint64_t sign = bits >> (s.source_type.bits - 1) & 1;
  const uint64_t payload = bits << (64 - from) >> (64 - to.mantissa_bits);
  const uint64_t quiet_nan = low_mask(to.exponent_bits + 1) << (to.mantissa_bits - 1);
  return sign << (s.type.bits - 1) | (quiet_nan | payload) << to.padding_bits;
}

uint64_t convert_element(const Scalar& s, uint64_t bits) {
  const double value = round_to_integer(read_source(s, bits), s.mode);
  if (std::isnan(value) && !s.saturate && keeps_payload(s)) return convert_nan(s, bits);
  if (!s.flush || s.type.is_f32()) return write_real(s, value);
  Scalar unflushed = s;
  unflushed.flush = false;
  return write_real(unflushed, value);
}

// A packed result comes from a packed operand, or from two with the high element first.
uint64_t float_to_float(const Scalar& s, const Inputs& in) {
  if (s.type.count == 1) return convert_element(s, in[0]);
  const bool is_packed = s.source_type.count == 2;
  const uint64_t high = is_packed ? in[0] >> s.source_type.bits : in[0];
  return convert_element(s, high) << s.type.bits | convert_element(s, in[is_packed ? 0 : 1]);
}

uint64_t pack_integers(const Scalar& s, const Inputs& in) {
  const auto element = [&](int i) {
    return clamp_integer(in[i], s.source_type, s.type) & low_mask(s.type.bits);
  };
  return (in[2] << s.type.bits | element(0)) << s.type.bits | element(1);
}

}  // namespace

Action decode_convert(Decoder& decoder) {
  Scalar scalar{.type = decoder.take_type(),
                .source_type = decoder.take_type(),
                .rounding = decoder.take_rounding(),
                .flush = decoder.take("ftz"),
                .saturate = decoder.take("sat"),
                .finite = decoder.take("satfinite"),
                .relu = decoder.take("relu"),
                .mode = decoder.take_any({"rni", "rzi", "rmi", "rpi"})};
  int arity = scalar.type.count / scalar.source_type.count;
  if (decoder.take("pack")) {
    arity = decoder.take("b32") ? 3 : 2;
    scalar.function = pack_integers;
  } else if (scalar.source_type.is_float()) {
    decoder.require(scalar.type.is_float() || scalar.mode != kNotToInteger, "it needs a rounding");
    scalar.function = scalar.type.is_float() ? float_to_float : float_to_integer;
  } else {
    scalar.function = scalar.type.is_float() ? integer_to_float : integer_to_integer;
    scalar.host_rounds = true;
  }
  read_operands(decoder, scalar, arity, scalar.source_type);
  return make_action(scalar);
}

}  // namespace tirc::simulator
