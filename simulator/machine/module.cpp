#include <cstring>

#include "simulator/machine/kernel.h"

namespace tirc::simulator {

uint64_t literal_bits(const Term& term, const Type& type) {
  if (term.kind == Term::Kind::Integer || !type.is_float()) return term.value;
  const Type written = type_named(term.kind == Term::Kind::Float32 ? "f32" : "f64");
  if (written.bits == type.bits) return term.value;
  return encode_float(decode_float(term.value, written), type);
}

Module::Module(std::string_view ptx) : syntax(parse_ptx(ptx)) {
  constexpr uint64_t kGap = 64;  // So that an overrun does not land in the next variable.
  uint64_t end = 0;
  for (const Variable& variable : syntax.variables) {
    if (variable.space == Space::Shared) continue;
    const uint64_t offset = round_up(end + kGap, variable.alignment);
    variables[variable.name] = {variable.name, offset, variable.bytes};
    end = offset + variable.bytes;
  }
  memory = AlignedBytes(end);
  for (const Variable& variable : syntax.variables) {
    if (variable.space == Space::Shared) continue;
    uint8_t* next = memory.data() + variables[variable.name].offset;
    for (const Term& term : variable.initial_values) {
      uint64_t bits = literal_bits(term, variable.type);
      if (const auto named = variables.find(term.name); named != variables.end()) {
        bits = memory.address() + named->second.offset + term.value;
      }
      std::memcpy(next, &bits, variable.type.bytes());
      next += variable.type.bytes();
    }
  }
}

}  // namespace tirc::simulator
