// The values that fill a tensor: converted from a file's, random, or poison.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ir/type.h"

namespace tirc::runner {

// The type of a file's elements: float32 for the floats that NumPy lacks, otherwise one lane.
ir::Type file_type(ir::Type type);

// Between file_type(type) and `type`. Narrowing rounds to nearest, ties to even; a value too large
// becomes infinity, or NaN in a type that has none.
std::string from_file_elements(ir::Type type, std::string bytes);
std::string to_file_elements(ir::Type type, std::string bytes);

// Floats in [-1, 1], booleans, and integers small enough to serve as indices: 0 to 3. They repeat
// after about a million.
std::string random_elements(ir::Type type, int64_t count, uint64_t seed);

// Repeated, it makes NaN in every float type and an unlikely integer in the others.
char poison_byte(ir::Type type);

// Of the finite elements.
double largest_magnitude(ir::Type type, const std::string& bytes);

struct Difference {
  int64_t element;
  double got;
  double want;
};

// The first pair that is further apart than `allowed`. NaN matches only NaN.
std::optional<Difference> first_difference(ir::Type type, const std::string& got,
                                           const std::string& want, double allowed);

}  // namespace tirc::runner
