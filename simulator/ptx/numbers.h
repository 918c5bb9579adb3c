// PTX's types, and the encodings of their values.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tirc::simulator {

struct FloatFormat {
  int exponent_bits = 0;
  int mantissa_bits = 0;
  bool has_infinity = true;
  bool has_nan = true;
  int padding_bits = 0;  // Ignored, below the mantissa.
};

enum class TypeKind : uint8_t { Bits, Unsigned, Signed, Float, Predicate };

struct Type {
  TypeKind kind = TypeKind::Bits;
  int bits = 0;   // Of one element.
  int count = 1;  // Elements packed in a value: 2 for f16x2.
  FloatFormat format;

  int bytes() const { return bits * count / 8; }
  bool is_float() const { return kind == TypeKind::Float; }
  bool is_signed() const { return kind == TypeKind::Signed; }
  bool is_f32() const { return is_float() && format.mantissa_bits == 23; }
  bool is_f64() const { return is_float() && bits == 64; }
};

// From a name without its dot, such as "f16x2".
std::optional<Type> find_type(std::string_view name);
inline Type type_named(std::string_view name) { return find_type(name).value(); }

enum class Rounding : uint8_t { Nearest, Zero, Down, Up, NearestAway };

constexpr uint64_t low_mask(int bits) { return bits >= 64 ? ~0ULL : (1ULL << bits) - 1; }

constexpr int64_t sign_extend(uint64_t value, int bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

constexpr uint64_t round_up(uint64_t value, uint64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

// The low element of `value`, widened as its type's sign says.
inline uint64_t extend(uint64_t value, const Type& type) {
  return type.is_signed() ? sign_extend(value, type.bits) : value & low_mask(type.bits);
}

double decode_narrow(uint64_t bits, const FloatFormat& format);
// With `saturate`, or where the format has no infinity, too large a value becomes the largest.
uint64_t encode_narrow(double value, const FloatFormat& format, Rounding rounding, bool saturate);

// The low element of `bits`.
inline double decode_float(uint64_t bits, const Type& type) {
  if (type.is_f32()) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return type.is_f64() ? std::bit_cast<double>(bits) : decode_narrow(bits, type.format);
}

inline uint64_t encode_float(double value, const Type& type, Rounding rounding = Rounding::Nearest,
                             bool saturate = false) {
  if (type.is_f32() && rounding == Rounding::Nearest && value == value) {
    return std::bit_cast<uint32_t>(static_cast<float>(value));
  }
  if (type.is_f64()) return std::bit_cast<uint64_t>(value);
  return encode_narrow(value, type.format, rounding, saturate);
}

// A value that is subnormal in `format` becomes a zero of the same sign.
double flush_subnormal(double value, const FloatFormat& format);

}  // namespace tirc::simulator
