#include "ir/arith/number.h"

#include <numeric>
#include <utility>

namespace tirc::ir::arith {

// 128-bit division is a library call, so these avoid it for narrow numbers.

Wide gcd(Wide a, Wide b) {
  if (a == 1 || b == 1) return 1;
  if (is_narrow(a) && is_narrow(b))
    return std::gcd(static_cast<int64_t>(a), static_cast<int64_t>(b));
  while (b != 0) a = std::exchange(b, a % b);
  return magnitude(a);
}

Wide floor_quotient(Wide value, Wide divisor) {
  const Wide quotient = is_narrow(value) && is_narrow(divisor)
                            ? static_cast<int64_t>(value) / static_cast<int64_t>(divisor)
                            : value / divisor;
  return quotient * divisor > value ? quotient - 1 : quotient;
}

Range range_of(Type type) {
  if (type.is_bool()) return {0, 1};
  const Wide count = power_of_two(type.bits());
  return type.is_signed() ? Range{-(count >> 1), (count >> 1) - 1} : Range{0, count - 1};
}

Range operator*(const Range& a, const Range& b) {
  if (a.reach() > b.reach()) return b * a;
  return hull(scaled(b, a.min), scaled(b, a.max));
}

Range hull(const Range& a, const Range& b) {
  return {std::min(a.min, b.min), std::max(a.max, b.max)};
}

Range intersect(const Range& a, const Range& b) {
  const Range both{std::max(a.min, b.min), std::min(a.max, b.max)};
  return both.min <= both.max ? both : a;
}

Residue make_residue(Wide modulus, Wide remainder) {
  modulus = magnitude(modulus);
  if (modulus == 0 || modulus > kLargestFactor) modulus = gcd(modulus, kLargestFactor);
  return {modulus, floor_remainder(remainder, modulus)};
}

Residue operator*(const Residue& a, const Residue& b) {
  return make_residue(gcd(a.modulus * b.alignment(), b.modulus * a.remainder),
                      a.remainder * b.remainder);
}

Residue hull(const Residue& a, const Residue& b) {
  return make_residue(gcd(gcd(a.modulus, b.modulus), a.remainder - b.remainder), a.remainder);
}

Residue intersect(const Residue& a, const Residue& b) {
  if (a.modulus == 1 || b.modulus == 1) return a.modulus == 1 ? b : a;
  if (divides(a.modulus, b.remainder - a.remainder))
    return make_residue(a.modulus / gcd(a.modulus, b.modulus) * b.modulus, b.remainder);
  return b.modulus > a.modulus && !divides(b.modulus, a.modulus) ? b : a;
}

Residue wrapped(const Residue& residue, Type type) {
  return make_residue(gcd(residue.modulus, power_of_two(type.bits())), residue.remainder);
}

Range tighten(const Range& range, const Residue& residue) {
  if (residue.modulus == 1) return range;
  return intersect(range,
                   {range.min + floor_remainder(residue.remainder - range.min, residue.modulus),
                    range.max - floor_remainder(range.max - residue.remainder, residue.modulus)});
}

}  // namespace tirc::ir::arith
