#include "simulator/ptx/numbers.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tirc::simulator {
namespace {

struct NamedType {
  std::string_view name;
  Type type;
};

using enum TypeKind;

constexpr NamedType kTypes[] = {
    {"pred", {Predicate, 1}},
    {"b8", {Bits, 8}},
    {"b16", {Bits, 16}},
    {"b32", {Bits, 32}},
    {"b64", {Bits, 64}},
    {"u4", {Unsigned, 4}},
    {"u8", {Unsigned, 8}},
    {"u16", {Unsigned, 16}},
    {"u32", {Unsigned, 32}},
    {"u64", {Unsigned, 64}},
    {"s4", {Signed, 4}},
    {"s8", {Signed, 8}},
    {"s16", {Signed, 16}},
    {"s32", {Signed, 32}},
    {"s64", {Signed, 64}},
    {"f16", {Float, 16, 1, {5, 10}}},
    {"bf16", {Float, 16, 1, {8, 7}}},
    {"tf32", {Float, 32, 1, {8, 10, true, true, 13}}},
    {"f32", {Float, 32, 1, {8, 23}}},
    {"f64", {Float, 64, 1, {11, 52}}},
    {"e4m3", {Float, 8, 1, {4, 3, false}}},
    {"e5m2", {Float, 8, 1, {5, 2}}},
    {"e2m3", {Float, 8, 1, {2, 3, false, false}}},
    {"e3m2", {Float, 8, 1, {3, 2, false, false}}},
    {"e2m1", {Float, 4, 1, {2, 1, false, false}}},
};

int bias_of(const FloatFormat& format) { return (1 << (format.exponent_bits - 1)) - 1; }

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

// The code of the largest finite value. Infinity, where there is one, is the next.
uint64_t largest_code(const FloatFormat& format) {
  const uint64_t ones = low_mask(format.exponent_bits + format.mantissa_bits);
  if (format.has_infinity) return ones - (1ULL << format.mantissa_bits);
  return format.has_nan ? ones - 1 : ones;
}

bool rounds_away(double fraction, bool odd, bool negative, Rounding rounding) {
  switch (rounding) {
    case Rounding::Nearest:
      return fraction > 0.5 || (fraction == 0.5 && odd);
    case Rounding::NearestAway:
      return fraction >= 0.5;
    case Rounding::Down:
      return fraction > 0 && negative;
    case Rounding::Up:
      return fraction > 0 && !negative;
    case Rounding::Zero:
      break;
  }
  return false;
}

// The code of a finite magnitude, as if the exponent had no upper limit.
uint64_t round_magnitude(double magnitude, bool negative, const FloatFormat& format,
                         Rounding rounding) {
  const int lowest = 1 - bias_of(format);
  const int exponent =
      std::max(lowest, static_cast<int>(std::bit_cast<uint64_t>(magnitude) >> 52) - 1023);
  const double scaled = magnitude * power_of_two(format.mantissa_bits - exponent);
  const auto whole = static_cast<int64_t>(scaled);
  const bool away = rounds_away(scaled - whole, whole & 1, negative, rounding);
  return (static_cast<uint64_t>(exponent - lowest) << format.mantissa_bits) + whole + away;
}

}  // namespace

std::optional<Type> find_type(std::string_view name) {
  const bool pair = name.ends_with("x2");
  if (pair) name.remove_suffix(2);
  for (const NamedType& entry : kTypes) {
    if (entry.name != name) continue;
    Type type = entry.type;
    type.count = pair ? 2 : 1;
    return type;
  }
  return std::nullopt;
}

double decode_narrow(uint64_t bits, const FloatFormat& format) {
  bits >>= format.padding_bits;
  const int width = format.exponent_bits + format.mantissa_bits;
  const uint64_t code = bits & low_mask(width);
  const uint64_t largest = largest_code(format);
  double magnitude = std::numeric_limits<double>::quiet_NaN();
  if (code <= largest) {
    const int exponent = std::max(1, static_cast<int>(code >> format.mantissa_bits));
    const auto significand =
        static_cast<int64_t>(code) - (static_cast<int64_t>(exponent - 1) << format.mantissa_bits);
    magnitude = significand * power_of_two(exponent - bias_of(format) - format.mantissa_bits);
  } else if (format.has_infinity && code == largest + 1) {
    magnitude = std::numeric_limits<double>::infinity();
  }
  return std::bit_cast<double>(std::bit_cast<uint64_t>(magnitude) | bits >> width << 63);
}

uint64_t encode_narrow(double value, const FloatFormat& format, Rounding rounding, bool saturate) {
  const int width = format.exponent_bits + format.mantissa_bits;
  if (std::isnan(value)) return low_mask(width) << format.padding_bits;
  const bool negative = std::signbit(value);
  const uint64_t largest = largest_code(format);
  uint64_t limit = format.has_infinity && !saturate ? largest + 1 : largest;
  uint64_t code = limit;
  if (std::isfinite(value)) {
    // A mode that rounds this sign towards zero never overflows.
    if (!rounds_away(0.75, false, negative, rounding)) limit = largest;
    code = std::min(
        limit, round_magnitude(std::min(std::fabs(value), 0x1p200), negative, format, rounding));
  }
  return (code | static_cast<uint64_t>(negative) << width) << format.padding_bits;
}

double flush_subnormal(double value, const FloatFormat& format) {
  return std::fabs(value) < power_of_two(1 - bias_of(format)) ? std::copysign(0.0, value) : value;
}

}  // namespace tirc::simulator
