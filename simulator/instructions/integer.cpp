// Integer and bitwise arithmetic.
#include <algorithm>

#include "simulator/instructions/scalar.h"

namespace tirc::simulator {
namespace {

__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;

Wide value_of(const Scalar& s, uint64_t bits) {
  return s.type.is_signed() ? Wide{sign_extend(bits, s.type.bits)} : Wide{extend(bits, s.type)};
}

uint64_t unsigned_of(const Scalar& s, uint64_t bits) { return bits & low_mask(s.type.bits); }

uint64_t high_product(const Scalar& s, uint64_t a, uint64_t b) {
  return static_cast<UnsignedWide>(value_of(s, a)) * value_of(s, b) >> s.type.bits;
}

uint64_t product_24(const Scalar& s, uint64_t a, uint64_t b) {
  const Type narrow{s.type.kind, 24};
  return extend(a, narrow) * extend(b, narrow);
}

uint64_t clamp_to_s32(Wide value) { return std::clamp<Wide>(value, INT32_MIN, INT32_MAX); }

// The GPU gives all ones for a division by zero.
uint64_t divide(const Scalar& s, uint64_t a, uint64_t b, bool remainder) {
  if (value_of(s, b) == 0) return ~0ULL;
  return remainder ? value_of(s, a) % value_of(s, b) : value_of(s, a) / value_of(s, b);
}

uint64_t shift_right(const Scalar& s, uint64_t a, uint32_t count) {
  return value_of(s, a) >> std::min(count, 64U);
}

uint64_t extract_field(const Scalar& s, uint64_t a, uint8_t position, uint8_t length) {
  if (length == 0) return 0;
  return extend(shift_right(s, a, position), {s.type.kind, std::min<int>(length, 64)});
}

uint64_t insert_field(uint64_t field, uint64_t base, uint8_t position, uint8_t length) {
  if (position >= 64) return base;
  const uint64_t mask = low_mask(length) << position;
  return (base & ~mask) | (field << position & mask);
}

uint64_t reverse_bits(const Scalar& s, uint64_t a) {
  uint64_t reversed = 0;
  for (int i = 0; i < s.type.bits; ++i) reversed = reversed << 1 | (a >> i & 1);
  return reversed;
}

uint64_t find_top_bit(const Scalar& s, uint64_t a, bool as_shift) {
  const int width = std::bit_width(unsigned_of(s, value_of(s, a) < 0 ? ~a : a));
  return as_shift && width > 0 ? s.type.bits - width : width - 1;
}

uint64_t funnel(uint64_t low, uint64_t high) { return high << 32 | (low & low_mask(32)); }

uint32_t shift_count(const Scalar& s, uint32_t count) {
  return s.saturate ? std::min(count, 32U) : count % 32;
}

uint64_t permute_bytes(uint64_t bytes, uint64_t selectors) {
  uint64_t result = 0;
  for (int i = 0; i < 4; ++i) {
    const uint64_t selector = selectors >> 4 * i;
    const auto byte = static_cast<uint8_t>(bytes >> 8 * (selector & 7));
    result |= static_cast<uint64_t>(selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
  }
  return result;
}

// The selectors of prmt's modes .f4e, .b4e, .rc8, .ecl, .ecr and .rc16.
constexpr uint16_t kPermutations[][4] = {
    {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
    {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
    {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232}};

uint64_t look_up_bits(uint64_t a, uint64_t b, uint64_t c, uint64_t table) {
  uint64_t result = 0;
  for (int row = 0; row < 8; ++row) {
    if (table >> row & 1) result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  }
  return result;
}

// Of `count` pieces of `a` with as many bytes of `b`.
uint64_t dot(const Scalar& s, uint64_t a, uint64_t b, int count) {
  const int bits = 32 / count;
  uint64_t sum = 0;
  for (int i = 0; i < count; ++i) {
    sum += extend(a >> bits * i, {s.type.kind, bits}) * extend(b >> 8 * i, {s.source_type.kind, 8});
  }
  return sum;
}

// The video instructions, without their selectors: each of `count` pieces on its own.
uint64_t add_pieces(const Scalar& s, uint64_t a, uint64_t b, int count, int sign) {
  const int bits = 32 / count;
  const int64_t most = low_mask(bits - s.type.is_signed());
  uint64_t result = 0;
  for (int shift = 0; shift < 32; shift += bits) {
    int64_t sum =
        extend(a >> shift, {s.type.kind, bits}) + sign * extend(b >> shift, {s.type.kind, bits});
    if (s.saturate) sum = std::clamp<int64_t>(sum, s.type.is_signed() ? -most - 1 : 0, most);
    result |= (sum & low_mask(bits)) << shift;
  }
  return result;
}

uint64_t extend_field(const Scalar& s, uint64_t a, uint32_t bits) {
  return extract_field(s, a, 0, shift_count(s, bits));
}

uint64_t carry_of(const Scalar& s, uint64_t a, uint64_t b, uint64_t carry) {
  return (Wide{unsigned_of(s, a)} + unsigned_of(s, b) + carry) >> s.type.bits;
}

struct Row {
  std::string_view name;
  std::string_view modifier;
  int arity;
  LaneFunction function;
  LaneFunction carry = nullptr;
};

// The first row that matches is taken. `d` is the carry, for the instructions that read it.
const Row kRows[] = {
    {"add", "sat", 2, TIRC_LANE(clamp_to_s32(value_of(s, a) + value_of(s, b)))},
    {"sub", "sat", 2, TIRC_LANE(clamp_to_s32(value_of(s, a) - value_of(s, b)))},
    {"add", "", 2, TIRC_LANE(a + b + d), TIRC_LANE(carry_of(s, a, b, d))},
    {"sub", "", 2, TIRC_LANE(a - b - d), TIRC_LANE(1 - carry_of(s, a, ~b, 1 - d))},
    {"mul", "lo", 2, TIRC_LANE(a * b)},
    {"mul", "hi", 2, TIRC_LANE(high_product(s, a, b))},
    {"mul", "wide", 2, TIRC_LANE(extend(a, s.type) * extend(b, s.type))},
    {"mad", "lo", 3, TIRC_LANE(a * b + c + d), TIRC_LANE(carry_of(s, a* b, c, d))},
    {"mad", "hi", 3, TIRC_LANE(high_product(s, a, b) + c + d),
     TIRC_LANE(carry_of(s, high_product(s, a, b), c, d))},
    {"mad", "wide", 3, TIRC_LANE(extend(a, s.type) * extend(b, s.type) + c)},
    {"mul24", "lo", 2, TIRC_LANE(product_24(s, a, b))},
    {"mul24", "hi", 2, TIRC_LANE(product_24(s, a, b) >> 16)},
    {"mad24", "lo", 3, TIRC_LANE(product_24(s, a, b) + c)},
    {"div", "", 2, TIRC_LANE(divide(s, a, b, false))},
    {"rem", "", 2, TIRC_LANE(divide(s, a, b, true))},
    {"neg", "", 1, TIRC_LANE(-a)},
    {"abs", "", 1, TIRC_LANE(value_of(s, a) < 0 ? -a : a)},
    {"min", "relu", 2, TIRC_LANE(std::max<Wide>(0, std::min(value_of(s, a), value_of(s, b))))},
    {"max", "relu", 2, TIRC_LANE(std::max<Wide>(0, std::max(value_of(s, a), value_of(s, b))))},
    {"min", "", 2, TIRC_LANE(value_of(s, a) < value_of(s, b) ? a : b)},
    {"max", "", 2, TIRC_LANE(value_of(s, a) < value_of(s, b) ? b : a)},
    {"sad", "", 3, TIRC_LANE(c + (value_of(s, a) < value_of(s, b) ? b - a : a - b))},
    {"and", "", 2, TIRC_LANE(a & b)},
    {"or", "", 2, TIRC_LANE(a | b)},
    {"xor", "", 2, TIRC_LANE(a ^ b)},
    {"not", "", 1, TIRC_LANE(~a)},
    {"cnot", "", 1, TIRC_LANE(unsigned_of(s, a) == 0)},
    {"lop3", "", 4, TIRC_LANE(look_up_bits(a, b, c, d))},
    {"shl", "", 2, TIRC_LANE(static_cast<uint32_t>(b) < 64 ? a << (b & 63) : 0)},
    {"shr", "", 2, TIRC_LANE(shift_right(s, a, b))},
    {"shf", "l", 3, TIRC_LANE(funnel(a, b) << shift_count(s, c) >> 32)},
    {"shf", "r", 3, TIRC_LANE(funnel(a, b) >> shift_count(s, c))},
    {"popc", "", 1, TIRC_LANE(std::popcount(unsigned_of(s, a)))},
    {"clz", "", 1, TIRC_LANE(s.type.bits - std::bit_width(unsigned_of(s, a)))},
    {"bfind", "shiftamt", 1, TIRC_LANE(find_top_bit(s, a, true))},
    {"bfind", "", 1, TIRC_LANE(find_top_bit(s, a, false))},
    {"brev", "", 1, TIRC_LANE(reverse_bits(s, a))},
    {"bfe", "", 3, TIRC_LANE(extract_field(s, a, b, c))},
    {"bfi", "", 4, TIRC_LANE(insert_field(a, b, c, d))},
    {"bmsk", "", 2, TIRC_LANE(low_mask(shift_count(s, b)) << shift_count(s, a))},
    {"szext", "", 2, TIRC_LANE(extend_field(s, a, b))},
    {"prmt", "", 3,
     TIRC_LANE(permute_bytes(funnel(a, b), s.mode < 0 ? c : kPermutations[s.mode][c % 4]))},
    {"dp4a", "", 3, TIRC_LANE(dot(s, a, b, 4) + c)},
    {"dp2a", "lo", 3, TIRC_LANE(dot(s, a, b, 2) + c)},
    {"dp2a", "hi", 3, TIRC_LANE(dot(s, a, b >> 16, 2) + c)},
    {"vadd2", "", 3, TIRC_LANE(add_pieces(s, a, b, 2, 1))},
    {"vsub2", "", 3, TIRC_LANE(add_pieces(s, a, b, 2, -1))},
    {"vadd4", "", 3, TIRC_LANE(add_pieces(s, a, b, 4, 1))},
    {"vsub4", "", 3, TIRC_LANE(add_pieces(s, a, b, 4, -1))},
};

// For s16x2 and u16x2. The row's index is the variant.
uint64_t apply_to_halves(const Scalar& s, const Inputs& in) {
  const LaneFunction function = kRows[s.variant].function;
  return unsigned_of(s, function(s, in)) | function(s, {in[0] >> 16, in[1] >> 16}) << 16;
}

}  // namespace

Action decode_integer_arithmetic(Decoder& decoder) {
  std::string_view name = decoder.name();
  const bool reads_carry = name == "addc" || name == "subc" || name == "madc";
  if (reads_carry) name.remove_suffix(1);
  for (const Row& row : kRows) {
    if (row.name != name || !(row.modifier.empty() || decoder.take(row.modifier))) continue;
    Scalar scalar{.function = row.function, .type = decoder.take_type()};
    if (name.starts_with("dp")) scalar.source_type = decoder.take_type();
    if (name == "prmt") scalar.mode = decoder.take_any({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"});
    scalar.saturate = decoder.take_any({"wrap", "clamp"}) == 1;
    if (name.starts_with('v')) {
      for (int source = 0; source < 2; ++source)
        decoder.require(decoder.take_type().kind == scalar.type.kind, "it knows no mixed types");
      scalar.saturate = decoder.take("sat");
    }
    read_operands(decoder, scalar, row.arity, scalar.type);
    decoder.instruction.packs = name == "prmt";
    if (reads_carry) scalar.inputs[3] = {kCarryRegister};
    if (row.carry && decoder.take("cc")) {
      scalar.second_function = row.carry;
      scalar.second_output = {kCarryRegister, 1};
    }
    if (scalar.type.count == 2) {
      scalar.variant = &row - kRows;
      scalar.function = apply_to_halves;
    }
    return make_action(scalar);
  }
  return nullptr;
}

}  // namespace tirc::simulator
