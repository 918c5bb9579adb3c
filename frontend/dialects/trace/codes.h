// The bit patterns of the types that the hardware lacks. A code is a uint8.
#pragma once

#include "ir/expr.h"

namespace tirc::trace {

inline constexpr ir::Type kCode{ir::Scalar::UInt8};

// The type in which arithmetic on an emulated type is done; any other type is its own.
ir::Type working_type(ir::Type type);
// Of an emulated float.
double largest_emulated(ir::Type type);

// From and to the working type. Floats saturate, and round to nearest even; float8_e8m0fnu, which
// is a scale, rounds its magnitude up. Integers wrap.
ir::Expr encode(ir::Type type, const ir::Expr& value);
ir::Expr decode(ir::Type type, const ir::Expr& code);

}  // namespace tirc::trace
