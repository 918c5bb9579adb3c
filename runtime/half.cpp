// 16-bit floats, for stubs that compute with one or pass one to a kernel.
#include <bit>

#include "tirc/abi.h"

namespace {

struct Format {
  int mantissa_bits;
  int bias;
  uint64_t infinity;
};

constexpr Format kFormats[] = {{10, 15, 0x7c00}, {7, 127, 0x7f80}};  // float16, bfloat16.
constexpr uint64_t kSign = 0x8000;
constexpr int kDoubleBias = 1023;
constexpr int kDoubleMantissaBits = 52;

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + kDoubleBias)
                               << kDoubleMantissaBits);
}

uint64_t encode_magnitude(const Format& format, double magnitude) {
  if (__builtin_isnan(magnitude)) return kSign - 1;
  int exponent =
      static_cast<int>(std::bit_cast<uint64_t>(magnitude) >> kDoubleMantissaBits) - kDoubleBias;
  if (exponent > format.bias) return format.infinity;
  if (exponent < 1 - format.bias) exponent = 1 - format.bias;
  const double steps = magnitude * power_of_two(format.mantissa_bits - exponent);
  auto rounded = static_cast<uint64_t>(steps);
  const double rest = steps - static_cast<double>(rounded);
  if (rest > 0.5 || (rest == 0.5 && rounded % 2 == 1)) ++rounded;
  // The leading one, and any carry, add to the exponent's field.
  return (static_cast<uint64_t>(exponent + format.bias - 1) << format.mantissa_bits) + rounded;
}

double decode_magnitude(const Format& format, uint64_t bits) {
  if (bits >= format.infinity) return bits == format.infinity ? __builtin_inf() : __builtin_nan("");
  const int field = static_cast<int>(bits >> format.mantissa_bits);
  const int exponent = field == 0 ? 1 : field;
  const uint64_t steps = bits - (static_cast<uint64_t>(exponent - 1) << format.mantissa_bits);
  return static_cast<double>(steps) * power_of_two(exponent - format.bias - format.mantissa_bits);
}

}  // namespace

uint64_t tirc_encode_float(int format, double value) {
  const uint64_t sign = __builtin_signbit(value) ? kSign : 0;
  return sign | encode_magnitude(kFormats[format], __builtin_fabs(value));
}

double tirc_decode_float(int format, uint64_t bits) {
  const double magnitude = decode_magnitude(kFormats[format], bits & (kSign - 1));
  return (bits & kSign) != 0 ? -magnitude : magnitude;
}
