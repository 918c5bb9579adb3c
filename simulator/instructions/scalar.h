// Instructions that compute each lane's result from that lane's operands alone.
#pragma once

#include <array>
#include <cstdint>

#include "simulator/instructions/decoder.h"

namespace tirc::simulator {

struct Scalar;

using Inputs = std::array<uint64_t, 4>;
using LaneFunction = uint64_t (*)(const Scalar&, const Inputs&);
using RealFunction = double (*)(const Scalar&, double, double, double);

struct Scalar {
  LaneFunction function = nullptr;
  LaneFunction second_function = nullptr;  // For a carry, or setp's second predicate.
  RealFunction real_function = nullptr;
  Type type;
  Type source_type;
  Rounding rounding = Rounding::Nearest;
  bool host_rounds = false;  // The function computes in the host's rounding mode.
  bool flush = false;
  bool saturate = false;
  bool finite = false;
  bool relu = false;
  bool keeps_nan = false;
  int mode = 0;  // Its meaning is the opcode's own.
  int variant = 0;
  std::array<Operand, 4> inputs;
  Operand output;
  Operand second_output = kSink;
};

// A lane function of the inputs a, b, c and d, and the instruction s.
#define TIRC_LANE(expression)                                          \
  []([[maybe_unused]] const Scalar& s, const Inputs& in) -> uint64_t { \
    [[maybe_unused]] const auto [a, b, c, d] = in;                     \
    return expression;                                                 \
  }

// Takes operand 0 as the output, and the next `arity`, of `type`, as the inputs.
void read_operands(Decoder& decoder, Scalar& scalar, int arity, const Type& type);

Action make_action(const Scalar& scalar);

// One element of a floating-point operand or result, under .ftz, .sat and .relu.
double read_real(const Scalar& scalar, uint64_t bits, const Type& type);
uint64_t write_real(const Scalar& scalar, double value);

// As min and max choose: a number before NaN, and -0 below +0.
double real_minimum(double a, double b);
inline double real_maximum(double a, double b) { return -real_minimum(-a, -b); }

}  // namespace tirc::simulator
