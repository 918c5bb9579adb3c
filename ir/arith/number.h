// Unbounded-enough integers, and the two ways in which sets of them are summarised.
#pragma once

#include <algorithm>

#include "ir/type.h"

namespace tirc::ir::arith {

// Holds every value of every integer type, and its product with anything up to kLargestFactor.
using Wide = __int128;

constexpr Wide power_of_two(int exponent) { return Wide{1} << exponent; }
constexpr Wide magnitude(Wide value) { return value < 0 ? -value : value; }

inline constexpr Wide kLargestFactor = power_of_two(62);

inline bool is_narrow(Wide value) { return magnitude(value) <= kLargestFactor; }

Wide gcd(Wide a, Wide b);
// These take a positive divisor.
Wide floor_quotient(Wide value, Wide divisor);
inline Wide floor_remainder(Wide value, Wide divisor) {
  if ((divisor & (divisor - 1)) == 0) return value & (divisor - 1);
  return value - floor_quotient(value, divisor) * divisor;
}

inline bool divides(Wide divisor, Wide value) { return floor_remainder(value, divisor) == 0; }
// The signed number of `bits` bits that is congruent to `value`.
inline Wide wrap_signed(Wide value, int bits) {
  return static_cast<int64_t>(static_cast<uint64_t>(value) << (64 - bits)) >> (64 - bits);
}

// Both ends are included.
struct Range {
  Wide min = 0;
  Wide max = 0;

  bool is_point() const { return min == max; }
  bool within(const Range& other) const { return other.min <= min && max <= other.max; }
  Wide reach() const { return std::max(-min, max); }
};

// Stands for any number that is too large to track. Absorbs sums and products.
inline constexpr Range kEverything{-power_of_two(110), power_of_two(110)};

inline Range bounded(const Range& range) {
  return range.reach() > power_of_two(100) ? kEverything : range;
}

inline Range operator+(const Range& a, const Range& b) {
  return bounded({a.min + b.min, a.max + b.max});
}

inline Range scaled(const Range& range, Wide factor) {
  if (!is_narrow(factor) || range.reach() > power_of_two(64)) return kEverything;
  const Wide first = range.min * factor, last = range.max * factor;
  return bounded(factor < 0 ? Range{last, first} : Range{first, last});
}

Range range_of(Type type);

Range operator*(const Range& a, const Range& b);

Range hull(const Range& a, const Range& b);
// Just `a` if they share nothing, which happens only in code that never runs.
Range intersect(const Range& a, const Range& b);

// `remainder` plus any multiple of `modulus`, which is positive and at most kLargestFactor.
struct Residue {
  Wide modulus = 1;
  Wide remainder = 0;

  // The largest number known to divide every value.
  Wide alignment() const { return gcd(modulus, remainder); }
};

// Weakens a modulus that is 0 or too large.
Residue make_residue(Wide modulus, Wide remainder);
Residue operator*(const Residue& a, const Residue& b);
Residue hull(const Residue& a, const Residue& b);
Residue intersect(const Residue& a, const Residue& b);
// What survives wrapping to `type`.
Residue wrapped(const Residue& residue, Type type);
// Moves the ends inwards to the nearest values that have the residue.
Range tighten(const Range& range, const Residue& residue);

}  // namespace tirc::ir::arith
