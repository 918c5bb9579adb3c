// Floats narrower than the host's, for stubs that pass one to a kernel.
#include <bit>

#include "tirc/abi.h"

namespace {

struct Format {
  int exponent_bits;
  int mantissa_bits;
  uint64_t largest;  // The bits of the largest finite value.
  bool has_infinity;
  bool saturates;

  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  uint64_t sign() const { return uint64_t{1} << (exponent_bits + mantissa_bits); }
};

// In the order of TIRC_FLOAT16 and its kin.
constexpr Format kFormats[] = {{5, 10, 0x7bff, true, false},
                               {8, 7, 0x7f7f, true, false},
                               {4, 3, 0x7e, false, true},
                               {5, 2, 0x7b, true, true}};

constexpr int kDoubleBias = 1023;
constexpr int kDoubleMantissaBits = 52;

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + kDoubleBias)
                               << kDoubleMantissaBits);
}

uint64_t encode_magnitude(const Format& format, double magnitude) {
  if (magnitude != magnitude) return format.sign() - 1;
  const uint64_t overflow = format.saturates ? format.largest : format.largest + 1;
  int exponent =
      static_cast<int>(std::bit_cast<uint64_t>(magnitude) >> kDoubleMantissaBits) - kDoubleBias;
  if (exponent > format.bias() + 1) return overflow;
  if (exponent < 1 - format.bias()) exponent = 1 - format.bias();
  const double steps = magnitude * power_of_two(format.mantissa_bits - exponent);
  auto rounded = static_cast<uint64_t>(steps);
  const double rest = steps - static_cast<double>(rounded);
  if (rest > 0.5 || (rest == 0.5 && rounded % 2 == 1)) ++rounded;
  // The leading one, and any carry, add to the exponent's field.
  const uint64_t bits =
      (static_cast<uint64_t>(exponent + format.bias() - 1) << format.mantissa_bits) + rounded;
  return bits > format.largest ? overflow : bits;
}

double decode_magnitude(const Format& format, uint64_t bits) {
  if (bits > format.largest) {
    return format.has_infinity && bits == format.largest + 1 ? __builtin_inf() : __builtin_nan("");
  }
  const int field = static_cast<int>(bits >> format.mantissa_bits);
  const int exponent = field == 0 ? 1 : field;
  const uint64_t steps = bits - (static_cast<uint64_t>(exponent - 1) << format.mantissa_bits);
  return static_cast<double>(steps) * power_of_two(exponent - format.bias() - format.mantissa_bits);
}

}  // namespace

uint64_t tirc_encode_float(int format, double value) {
  const uint64_t sign = __builtin_signbit(value) ? kFormats[format].sign() : 0;
  return sign | encode_magnitude(kFormats[format], __builtin_fabs(value));
}

double tirc_decode_float(int format, uint64_t bits) {
  const uint64_t sign = kFormats[format].sign();
  const double magnitude = decode_magnitude(kFormats[format], bits & (sign - 1));
  return (bits & sign) != 0 ? -magnitude : magnitude;
}
