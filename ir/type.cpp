#include "ir/type.h"

#include <charconv>

namespace tirc::ir {
namespace {

struct ScalarInfo {
  std::string_view name;
  int bits;
};

// In the order of Scalar.
constexpr ScalarInfo kScalars[] = {
    {"void", 0},
    {"bool", 8},
    {"int8", 8},
    {"int16", 16},
    {"int32", 32},
    {"int64", 64},
    {"uint8", 8},
    {"uint16", 16},
    {"uint32", 32},
    {"uint64", 64},
    {"float8_e4m3fn", 8},
    {"float8_e5m2", 8},
    {"float16", 16},
    {"bfloat16", 16},
    {"float32", 32},
    {"float64", 64},
    {"pointer", 64},
    {"tensor_map", 1024},
    {"int4", 4},
    {"uint4", 4},
    {"float4_e2m1fn", 4},
    {"float8_e8m0fnu", 8},
    {"float8_e4m3fnuz", 8},
    {"float8_e5m2fnuz", 8},
};

}  // namespace

int Type::bits() const { return kScalars[static_cast<int>(scalar)].bits; }

int Type::bytes() const { return bits() * lanes / 8; }

std::string Type::name() const {
  const std::string base(kScalars[static_cast<int>(scalar)].name);
  return lanes == 1 ? base : base + "x" + std::to_string(lanes);
}

std::optional<Type> parse_type(std::string_view name) {
  for (size_t index = 0; index < std::size(kScalars); ++index) {
    if (!name.starts_with(kScalars[index].name)) continue;
    Type type{static_cast<Scalar>(index)};
    const std::string_view rest = name.substr(kScalars[index].name.size());
    if (rest.empty()) return type;
    const char* end = rest.data() + rest.size();
    if (rest[0] == 'x' && std::from_chars(rest.data() + 1, end, type.lanes).ptr == end &&
        type.lanes > 1)
      return type;
  }
  return std::nullopt;
}

int64_t wrap_to(Type type, int64_t value) {
  if (type.is_bool()) return value != 0;
  const int spare = 64 - type.bits();
  const uint64_t raised = static_cast<uint64_t>(value) << spare;
  return type.is_signed() ? static_cast<int64_t>(raised) >> spare
                          : static_cast<int64_t>(raised >> spare);
}

}  // namespace tirc::ir
