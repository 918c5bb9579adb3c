// Floating-point arithmetic. It is computed in double precision and rounded once more, which gives
// the correctly rounded result in every narrower type. Approximate instructions are exact here.
#include <cmath>

#include "simulator/instructions/scalar.h"

namespace tirc::simulator {
namespace {

#define TIRC_REAL(expression)                                               \
  []([[maybe_unused]] const Scalar& s, double a, [[maybe_unused]] double b, \
     [[maybe_unused]] double c) -> double { return expression; }

// An inexact sum is made odd, so that the next rounding cannot take it for a tie.
double add_to_odd(double a, double b) {
  const double sum = a + b;
  const double lost = std::fabs(a) > std::fabs(b) ? b - (sum - a) : a - (sum - b);
  const bool is_odd = std::bit_cast<uint64_t>(sum) & 1;
  return !std::isfinite(sum) || lost == 0 || is_odd ? sum : std::nextafter(sum, lost * HUGE_VAL);
}

double fused(const Scalar& s, double a, double b, double c) {
  if (s.type.is_f32()) return std::fmaf(a, b, c);
  return s.type.is_f64() ? std::fma(a, b, c) : add_to_odd(a * b, c);
}

bool gives_nan(const Scalar& s, double a, double b) {
  return s.keeps_nan && std::isunordered(a, b);
}

// div.approx multiplies by a reciprocal, and that of a huge divisor is flushed to zero.
double divide_approximately(double a, double b) {
  return std::fabs(b) > 0x1p126 ? a * std::copysign(0.0, b) : a / b;
}

struct Row {
  std::string_view name;
  std::string_view modifier;
  int arity;
  RealFunction function;
};

const Row kRows[] = {
    {"add", "", 2, TIRC_REAL(a + b)},
    {"sub", "", 2, TIRC_REAL(a - b)},
    {"mul", "", 2, TIRC_REAL(a * b)},
    {"fma", "", 3, fused},
    {"mad", "", 3, fused},
    {"div", "approx", 2, TIRC_REAL(divide_approximately(a, b))},
    {"div", "", 2, TIRC_REAL(a / b)},
    {"neg", "", 1, TIRC_REAL(std::isnan(a) ? a : -a)},
    {"abs", "", 1, TIRC_REAL(std::fabs(a))},
    {"min", "", 3,
     TIRC_REAL(gives_nan(s, a, b) || gives_nan(s, b, c) ? NAN
                                                        : real_minimum(real_minimum(a, b), c))},
    {"max", "", 3,
     TIRC_REAL(gives_nan(s, a, b) || gives_nan(s, b, c) ? NAN
                                                        : real_maximum(real_maximum(a, b), c))},
    {"min", "", 2, TIRC_REAL(gives_nan(s, a, b) ? NAN : real_minimum(a, b))},
    {"max", "", 2, TIRC_REAL(gives_nan(s, a, b) ? NAN : real_maximum(a, b))},
    {"rcp", "", 1, TIRC_REAL(1 / a)},
    {"sqrt", "", 1, TIRC_REAL(std::sqrt(a))},
    {"rsqrt", "", 1, TIRC_REAL(1 / std::sqrt(a))},
    {"sin", "", 1, TIRC_REAL(std::sin(a))},
    {"cos", "", 1, TIRC_REAL(std::cos(a))},
    {"lg2", "", 1, TIRC_REAL(std::log2(a))},
    {"ex2", "", 1, TIRC_REAL(std::exp2(a))},
    {"tanh", "", 1, TIRC_REAL(std::tanh(a))},
};

#undef TIRC_REAL

uint64_t apply_to_elements(const Scalar& s, const Inputs& in) {
  uint64_t result = 0;
  for (int shift = 0; shift < s.type.count * s.type.bits; shift += s.type.bits) {
    const auto input = [&](int i) { return read_real(s, in[i] >> shift, s.type); };
    result |= write_real(s, s.real_function(s, input(0), input(1), input(2))) << shift;
  }
  return result;
}

// The commonest case, without the tests that it does not need.
uint64_t apply_to_plain_f32(const Scalar& s, const Inputs& in) {
  const auto input = [&](int i) { return std::bit_cast<float>(static_cast<uint32_t>(in[i])); };
  return encode_float(s.real_function(s, input(0), input(1), input(2)), s.type);
}

// As in add.f32.f16, whose last operand and result are float32 and whose others are narrower.
uint64_t apply_to_mixed_types(const Scalar& s, const Inputs& in) {
  const auto input = [&](int i) {
    return read_real(s, in[i], i == s.mode ? s.type : s.source_type);
  };
  return write_real(s, s.real_function(s, input(0), input(1), input(2)));
}

}  // namespace

Action decode_float_arithmetic(Decoder& decoder) {
  for (const Row& row : kRows) {
    // Blackwell's min and max may take a third input.
    if (row.arity == 3 && decoder.operand_count() == 3 && (row.name == "min" || row.name == "max"))
      continue;
    if (row.name != decoder.name() || !(row.modifier.empty() || decoder.take(row.modifier)))
      continue;
    decoder.take_any({"approx", "full"});
    Scalar scalar{.real_function = row.function,
                  .type = decoder.take_type(),
                  .rounding = decoder.take_rounding(),
                  .host_rounds = true,
                  .flush = decoder.take("ftz"),
                  .saturate = decoder.take("sat"),
                  .relu = decoder.take("relu"),
                  .keeps_nan = decoder.take("NaN")};
    const bool is_plain = scalar.type.is_f32() && scalar.type.count == 1 && !scalar.flush &&
                          !scalar.saturate && !scalar.relu;
    scalar.function = is_plain ? apply_to_plain_f32 : apply_to_elements;
    read_operands(decoder, scalar, row.arity, scalar.type);
    const bool may_mix = scalar.type.is_f32() && scalar.type.count == 1 &&
                         (row.name == "add" || row.name == "sub" || row.name == "fma");
    if (const int narrow = may_mix ? decoder.take_any({"f16", "bf16"}) : -1; narrow >= 0) {
      scalar.source_type = find_type(narrow == 0 ? "f16" : "bf16").value();
      scalar.function = apply_to_mixed_types;
      scalar.mode = row.arity - 1;
      for (int i = 0; i < scalar.mode; ++i)
        scalar.inputs.at(i) = decoder.source(i + 1, scalar.source_type);
    }
    return make_action(scalar);
  }
  return nullptr;
}

}  // namespace tirc::simulator
