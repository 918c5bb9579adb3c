#include "simulator/instructions/scalar.h"

#include <algorithm>
#include <cfenv>
#include <cmath>

#include "simulator/machine/warp.h"

namespace tirc::simulator {
namespace {

// A result's undefined bits are those that change when the inputs' undefined bits take other
// values. So a select, a mask or a shift drops exactly what it should, with no rule for each.
// These are the other values: none, large of either sign, small, and two that are arbitrary.
constexpr uint64_t kTrials[] = {0,
                                0x7b7b'7b7b'7b7b'7b7b,
                                0xfbfb'fbfb'fbfb'fbfb,
                                0x3c3c'3c3c'3c3c'3c3c,
                                0x9e37'79b9'47a1'4c15,
                                0x41c8'c646'c0de'b3ea};

Value evaluate(const Scalar& scalar, LaneFunction function, const Inputs& bits,
               const Inputs& undefined) {
  Value result{function(scalar, bits)};
  if (undefined == Inputs{}) return result;
  for (size_t trial = 0; trial < std::size(kTrials); ++trial) {
    Inputs other;
    for (size_t i = 0; i < other.size(); ++i) {
      // Later trials differ between the inputs, so that two undefined ones do not cancel.
      const uint64_t pattern = std::rotl(kTrials[trial], trial < 4 ? 0 : 13 * i);
      other[i] = (bits[i] & ~undefined[i]) | (pattern & undefined[i]);
    }
    result.undefined |= function(scalar, other) ^ result.bits;
  }
  return result;
}

void run_in_general(const Scalar& scalar, Registers& registers, Lanes lanes) {
  for (const int lane : EachLane{lanes}) {
    Inputs bits;
    Inputs undefined;
    for (size_t i = 0; i < bits.size(); ++i) {
      const Value value = registers.get(scalar.inputs[i], lane);
      bits[i] = value.bits;
      undefined[i] = value.undefined;
    }
    registers.set(scalar.output, lane, evaluate(scalar, scalar.function, bits, undefined));
    if (!scalar.second_function) continue;
    registers.set(scalar.second_output, lane,
                  evaluate(scalar, scalar.second_function, bits, undefined));
  }
}

void run(const Scalar& scalar, Registers& registers, Lanes lanes) {
  const auto& [a, b, c, d] = scalar.inputs;
  if (scalar.second_function || registers.is_tainted(a) || registers.is_tainted(b) ||
      registers.is_tainted(c) || registers.is_tainted(d) || registers.is_tainted(scalar.output)) {
    run_in_general(scalar, registers, lanes);
    return;
  }
  const uint64_t* rows[] = {registers.row(a), registers.row(b), registers.row(c), registers.row(d)};
  uint64_t* output = registers.row(scalar.output);
  const uint64_t mask = low_mask(scalar.output.bits);
  for (const int lane : EachLane{lanes}) {
    const Inputs bits = {rows[0][lane] ^ a.flip, rows[1][lane] ^ b.flip, rows[2][lane] ^ c.flip,
                         rows[3][lane] ^ d.flip};
    output[lane] = scalar.function(scalar, bits) & mask;
  }
}

}  // namespace

void read_operands(Decoder& decoder, Scalar& scalar, int arity, const Type& type) {
  decoder.require(decoder.operand_count() == arity + 1, "it takes another number of operands");
  scalar.output = decoder.destination(0);
  for (int i = 0; i < arity; ++i) scalar.inputs.at(i) = decoder.source(i + 1, type);
}

Action make_action(const Scalar& scalar) {
  if (!scalar.host_rounds || scalar.rounding == Rounding::Nearest) {
    return [scalar](Warp& warp, Lanes lanes) { run(scalar, warp.registers, lanes); };
  }
  const int mode = scalar.rounding == Rounding::Zero ? FE_TOWARDZERO
                   : scalar.rounding == Rounding::Up ? FE_UPWARD
                                                     : FE_DOWNWARD;
  return [scalar, mode](Warp& warp, Lanes lanes) {
    std::fesetround(mode);
    run(scalar, warp.registers, lanes);
    std::fesetround(FE_TONEAREST);
  };
}

double read_real(const Scalar& scalar, uint64_t bits, const Type& type) {
  const double value = decode_float(bits, type);
  return scalar.flush ? flush_subnormal(value, type.format) : value;
}

uint64_t write_real(const Scalar& scalar, double value) {
  if (scalar.saturate) value = value > 0 ? std::min(value, 1.0) : 0;
  if (scalar.relu && value <= 0) value = 0;
  const uint64_t bits = encode_float(value, scalar.type, scalar.rounding, scalar.finite);
  return scalar.flush ? encode_float(read_real(scalar, bits, scalar.type), scalar.type) : bits;
}

double real_minimum(double a, double b) {
  if (std::isnan(a)) return b;
  return b < a || (b == a && std::signbit(b)) ? b : a;
}

}  // namespace tirc::simulator
