// Follows pointers from the parameters to the accesses, so that an access is held to its own tensor
// however far from it, or into whichever other, its index leads.
#include <algorithm>
#include <utility>

#include "simulator/machine/kernel.h"

namespace tirc::simulator {
namespace {

// What a register may be an offset from: nothing, a parameter's index, or several things.
constexpr int kNoPointer = -1;
constexpr int kAnyPointer = -2;

int either(int a, int b) {
  if (a == kNoPointer || a == b) return b;
  return b == kNoPointer ? a : kAnyPointer;
}

bool has_prefix(const Instruction& instruction, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(
      prefixes, [&](std::string_view prefix) { return instruction.opcode.starts_with(prefix); });
}

int pointer_of_result(const Instruction& instruction, const std::vector<int>& pointers,
                      const Kernel& kernel) {
  if (instruction.parameter_offset) {
    const auto parameter =
        std::ranges::find(kernel.parameters, *instruction.parameter_offset, &Segment::offset);
    const bool is_pointer = parameter != kernel.parameters.end() && parameter->bytes == 8;
    return is_pointer ? static_cast<int>(parameter - kernel.parameters.begin()) : kNoPointer;
  }
  if (has_prefix(instruction, {"mul.", "shl.", "cvt.", "setp."})) return kNoPointer;
  if (!instruction.opcode.ends_with("64") && !has_prefix(instruction, {"mad.wide."})) {
    return kNoPointer;
  }
  if (has_prefix(instruction, {"mad."})) {
    return instruction.reads.empty() ? kNoPointer : pointers[instruction.reads.back()];
  }
  if (!has_prefix(instruction, {"add.", "mov.", "cvta.", "selp."})) return kAnyPointer;
  int pointer = kNoPointer;
  for (const uint32_t read : instruction.reads) pointer = either(pointer, pointers[read]);
  return pointer;
}

}  // namespace

void trace_pointers(Kernel& kernel) {
  std::vector<int> pointers(kernel.register_count, kNoPointer);
  for (bool changed = true; changed;) {
    changed = false;
    for (const Instruction& instruction : kernel.instructions) {
      const int result = pointer_of_result(instruction, pointers, kernel);
      for (const uint32_t written : instruction.writes) {
        const int before = std::exchange(pointers[written], either(pointers[written], result));
        changed |= pointers[written] != before;
      }
    }
  }
  for (Instruction& instruction : kernel.instructions) {
    const int pointer = pointers[instruction.global_base];
    if (pointer >= 0) instruction.pointer_parameter = pointer;
  }
}

}  // namespace tirc::simulator
