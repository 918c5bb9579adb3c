#include "simulator/checks/unwritten_registers.h"

#include <algorithm>
#include <map>
#include <set>

namespace tirc::simulator {
namespace {

class RegisterSet {
 public:
  explicit RegisterSet(uint32_t count) : words_(count / kWordBits + 1) {}

  bool contains(uint32_t index) const { return words_[index / kWordBits] & bit(index); }
  void assign(uint32_t index, bool is_member) {
    uint64_t& word = words_[index / kWordBits];
    word = is_member ? word | bit(index) : word & ~bit(index);
  }
  // Returns whether it grew.
  bool unite(const RegisterSet& other) {
    uint64_t added = 0;
    for (size_t i = 0; i < words_.size(); ++i) {
      added |= other.words_[i] & ~words_[i];
      words_[i] |= other.words_[i];
    }
    return added != 0;
  }

 private:
  static constexpr uint32_t kWordBits = 64;
  static uint64_t bit(uint32_t index) { return uint64_t{1} << index % kWordBits; }

  std::vector<uint64_t> words_;
};

// A forward data flow of the registers that may be unwritten, with a set at each branch target.
//
// Where only part of a packed value is used, LLVM pads it with a register that no instruction
// writes, as in `mov.b32 pair, {half, padding}`. ptxas has no value there to lose.
class Search {
 public:
  explicit Search(const Kernel& kernel)
      : code_(kernel.instructions),
        is_target_(code_.size()),
        is_ever_written_(kernel.register_count) {
    for (const Instruction& instruction : code_) {
      for (const uint32_t target : instruction.targets) is_target_[target] = true;
      for (const uint32_t index : instruction.writes) is_ever_written_[index] = true;
    }
    RegisterSet unwritten(kernel.register_count);
    for (uint32_t i = kFixedRegisters; i < kernel.register_count; ++i) unwritten.assign(i, true);
    for (const SpecialRegister& special : kernel.special_registers) {
      unwritten.assign(special.index, false);
    }
    reach(0, unwritten);
  }

  std::optional<UnwrittenRead> run() {
    while (!changed_.empty()) {
      if (const auto found = follow(changed_.extract(changed_.begin()).value())) return found;
    }
    return std::nullopt;
  }

 private:
  void reach(uint32_t target, const RegisterSet& unwritten) {
    const auto [entry, is_new] = at_targets_.try_emplace(target, unwritten);
    if (is_new || entry->second.unite(unwritten)) changed_.insert(target);
  }

  // Up to the next target.
  std::optional<UnwrittenRead> follow(uint32_t position) {
    RegisterSet unwritten = at_targets_.at(position);
    do {
      const Instruction& instruction = code_[position];
      if (instruction.is_unsupported) return std::nullopt;
      const auto read = std::ranges::find_if(instruction.reads, [&](uint32_t index) {
        return unwritten.contains(index) && (is_ever_written_[index] || !instruction.packs);
      });
      const bool reads_unwritten = read != instruction.reads.end();
      if (reads_unwritten && !instruction.opcode.starts_with("mov.")) {
        return UnwrittenRead{position, *read};
      }
      for (const uint32_t index : instruction.writes) unwritten.assign(index, reads_unwritten);
      for (const uint32_t target : instruction.targets) reach(target, unwritten);
      const bool leaves = instruction.flow != Flow::Next || instruction.opcode == "trap";
      if (leaves && !instruction.guard) return std::nullopt;
    } while (!is_target_[++position]);
    reach(position, unwritten);
    return std::nullopt;
  }

  const std::vector<Instruction>& code_;
  std::vector<bool> is_target_;
  std::vector<bool> is_ever_written_;
  std::map<uint32_t, RegisterSet> at_targets_;
  std::set<uint32_t> changed_;
};

}  // namespace

std::optional<UnwrittenRead> find_unwritten_read(const Kernel& kernel) {
  return Search(kernel).run();
}

}  // namespace tirc::simulator
