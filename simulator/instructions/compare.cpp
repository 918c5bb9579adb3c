// Comparisons, selections and tests, in any type.
#include <cmath>

#include "simulator/instructions/scalar.h"

namespace tirc::simulator {
namespace {

// A comparison is the set of the relations for which it holds.
enum Relation : uint8_t { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };

struct Comparison {
  std::string_view name;
  int relations;
};

constexpr Comparison kComparisons[] = {
    {"eq", Equal},
    {"ne", Less | Greater},
    {"lt", Less},
    {"le", Less | Equal},
    {"gt", Greater},
    {"ge", Greater | Equal},
    {"lo", Less},
    {"ls", Less | Equal},
    {"hi", Greater},
    {"hs", Greater | Equal},
    {"equ", Equal | Unordered},
    {"neu", Less | Greater | Unordered},
    {"ltu", Less | Unordered},
    {"leu", Less | Equal | Unordered},
    {"gtu", Greater | Unordered},
    {"geu", Greater | Equal | Unordered},
    {"num", Less | Equal | Greater},
    {"nan", Unordered},
};

template <class Number>
Relation relate(Number a, Number b) {
  return a < b ? Less : a == b ? Equal : a > b ? Greater : Unordered;
}

Relation relate(const Scalar& s, uint64_t a, uint64_t b) {
  const Type& type = s.source_type;
  if (type.is_float()) return relate(read_real(s, a, type), read_real(s, b, type));
  if (type.is_signed()) return relate(sign_extend(a, type.bits), sign_extend(b, type.bits));
  return relate(extend(a, type), extend(b, type));
}

bool compare(const Scalar& s, const Inputs& in, int element) {
  const int shift = element * s.source_type.bits;
  return relate(s, in[0] >> shift, in[1] >> shift) & s.mode;
}

// With the predicate operand, by .and, .or or .xor.
bool combine(const Scalar& s, bool result, const Inputs& in) {
  const bool other = in[2] & 1;
  return s.variant == 0 ? result && other : s.variant == 1 ? result || other : result != other;
}

uint64_t second_predicate(const Scalar& s, const Inputs& in) {
  return combine(s, s.source_type.count == 2 ? compare(s, in, 1) : !compare(s, in, 0), in);
}

uint64_t set_elements(const Scalar& s, const Inputs& in) {
  const int bits = s.type.bits * s.type.count / s.source_type.count;
  const uint64_t truth = s.type.is_float() ? encode_float(1, s.type) : low_mask(bits);
  uint64_t result = 0;
  for (int i = 0; i < s.source_type.count; ++i) {
    if (combine(s, compare(s, in, i), in)) result |= truth << i * bits;
  }
  return result;
}

Scalar read_comparison(Decoder& decoder) {
  Scalar scalar{.source_type = decoder.take_type(),
                .flush = decoder.take("ftz"),
                .variant = decoder.take_any({"and", "or", "xor"})};
  for (const Comparison& comparison : kComparisons) {
    if (decoder.take(comparison.name)) scalar.mode = comparison.relations;
  }
  scalar.inputs = {decoder.source(1, scalar.source_type), decoder.source(2, scalar.source_type),
                   scalar.variant >= 0 ? decoder.source(3) : constant(0)};
  return scalar;
}

Action decode_setp(Decoder& decoder) {
  Scalar scalar = read_comparison(decoder);
  const std::vector<Operand> outputs = decoder.destinations(0);
  scalar.function = TIRC_LANE(combine(s, compare(s, in, 0), in));
  scalar.output = outputs[0];
  if (outputs.size() == 2) {
    scalar.second_function = second_predicate;
    scalar.second_output = outputs[1];
  }
  return make_action(scalar);
}

Action decode_set(Decoder& decoder) {
  const Type type = decoder.take_type();
  Scalar scalar = read_comparison(decoder);
  scalar.type = type;
  scalar.function = set_elements;
  scalar.output = decoder.destination(0);
  return make_action(scalar);
}

Action decode_simple(Decoder& decoder, LaneFunction function, int arity) {
  Scalar scalar{.function = function, .type = decoder.take_type()};
  read_operands(decoder, scalar, arity, scalar.type);
  return make_action(scalar);
}

Action decode_selp(Decoder& decoder) { return decode_simple(decoder, TIRC_LANE(c & 1 ? a : b), 3); }

Action decode_copysign(Decoder& decoder) {
  return decode_simple(
      decoder, TIRC_LANE((a & ~low_mask(s.type.bits - 1)) | (b & low_mask(s.type.bits - 1))), 2);
}

uint64_t test_class(const Scalar& s, const Inputs& in) {
  const double value = decode_float(in[0], s.type);
  const bool is_subnormal = std::isfinite(value) && flush_subnormal(value, s.type.format) != value;
  const bool answers[] = {std::isfinite(value),
                          std::isinf(value),
                          !std::isnan(value),
                          std::isnan(value),
                          std::isfinite(value) && !is_subnormal,
                          is_subnormal};
  return answers[s.mode];
}

Action decode_testp(Decoder& decoder) {
  Scalar scalar{.function = test_class,
                .type = decoder.take_type(),
                .mode = decoder.take_one(
                    {"finite", "infinite", "number", "notanumber", "normal", "subnormal"})};
  read_operands(decoder, scalar, 1, scalar.type);
  return make_action(scalar);
}

constexpr Opcode kOpcodes[] = {{"setp", decode_setp},
                               {"set", decode_set},
                               {"selp", decode_selp},
                               {"copysign", decode_copysign},
                               {"testp", decode_testp}};

}  // namespace

std::span<const Opcode> comparison_opcodes() { return kOpcodes; }

}  // namespace tirc::simulator
