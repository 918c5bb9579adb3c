// The bit patterns of the types that the hardware lacks. A code is a uint8.
#pragma once

#include "ir/expr.h"

namespace tirc::ir {

inline constexpr Type kCode{Scalar::UInt8};

// The type in which arithmetic on an emulated type is done; any other type is its own.
Type working_type(Type type);
// Of an emulated float.
double largest_emulated(Type type);

// From and to the working type. Floats saturate, and round to nearest even; float8_e8m0fnu, which
// is a scale, rounds its magnitude up. Integers wrap.
Expr encode(Type type, const Expr& value);
Expr decode(Type type, const Expr& code);

}  // namespace tirc::ir
