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

struct Unwritten {
  RegisterSet wholly;
  RegisterSet partly;  // Packed from pieces, of which some were unwritten.

  bool unite(const Unwritten& other) {
    const bool grew = wholly.unite(other.wholly);
    return partly.unite(other.partly) || grew;
  }
};

// A forward data flow of the registers that may be unwritten, with a set at each branch target.
// Moving bytes is no use of them, as LLVM pads with registers that it never writes:
//
//   mov.b64 pair, {never_written, x};
//   mov.b64 {_, y}, pair;                 y is written
class Search {
 public:
  explicit Search(const Kernel& kernel)
      : code_(kernel.instructions), is_target_(code_.size()), gaps_(kernel.register_count) {
    for (const Instruction& instruction : code_) {
      for (const uint32_t target : instruction.targets) is_target_[target] = true;
    }
    RegisterSet unwritten(kernel.register_count);
    for (uint32_t i = kFixedRegisters; i < kernel.register_count; ++i) unwritten.assign(i, true);
    for (const SpecialRegister& special : kernel.special_registers) {
      unwritten.assign(special.index, false);
    }
    reach(0, {unwritten, RegisterSet(kernel.register_count)});
  }

  std::optional<UnwrittenRead> run() {
    while (!changed_.empty()) {
      if (const auto found = follow(changed_.extract(changed_.begin()).value())) return found;
    }
    return std::nullopt;
  }

 private:
  void reach(uint32_t target, const Unwritten& unwritten) {
    const auto [entry, is_new] = at_targets_.try_emplace(target, unwritten);
    if (is_new || entry->second.unite(unwritten)) changed_.insert(target);
  }

  // A bit for each.
  uint8_t unwritten_bytes(uint32_t index, const Unwritten& unwritten) const {
    return unwritten.wholly.contains(index)   ? UINT8_MAX
           : unwritten.partly.contains(index) ? gaps_[index]
                                              : 0;
  }

  void move_bytes(const Instruction& instruction, Unwritten& unwritten) {
    std::vector<std::pair<uint32_t, uint8_t>> moved;
    for (const ByteMove& move : instruction.byte_moves) {
      const unsigned bytes =
          unwritten_bytes(move.from, unwritten) >> move.first_from & low_mask(move.count);
      if (bytes) moved.emplace_back(move.to, bytes << move.first_to);
    }
    mark_written(instruction, unwritten);
    for (const auto& [index, bytes] : moved) {
      unwritten.partly.assign(index, true);
      gaps_[index] |= bytes;
    }
  }

  static void mark_written(const Instruction& instruction, Unwritten& unwritten) {
    for (const uint32_t index : instruction.writes) {
      unwritten.wholly.assign(index, false);
      unwritten.partly.assign(index, false);
    }
  }

  // Up to the next target.
  std::optional<UnwrittenRead> follow(uint32_t position) {
    Unwritten unwritten = at_targets_.at(position);
    do {
      const Instruction& instruction = code_[position];
      if (instruction.is_unsupported) return std::nullopt;
      if (instruction.byte_moves.empty()) {
        for (const uint32_t index : instruction.reads) {
          if (unwritten_bytes(index, unwritten)) return UnwrittenRead{position, index};
        }
        mark_written(instruction, unwritten);
      } else {
        move_bytes(instruction, unwritten);
      }
      for (const uint32_t target : instruction.targets) reach(target, unwritten);
      const bool leaves = instruction.flow != Flow::Next || instruction.opcode == "trap";
      if (leaves && !instruction.guard) return std::nullopt;
    } while (!is_target_[++position]);
    reach(position, unwritten);
    return std::nullopt;
  }

  const std::vector<Instruction>& code_;
  std::vector<bool> is_target_;
  std::vector<uint8_t> gaps_;  // For each register, the bytes that any move left unwritten.
  std::map<uint32_t, Unwritten> at_targets_;
  std::set<uint32_t> changed_;
};

}  // namespace

std::optional<UnwrittenRead> find_unwritten_read(const Kernel& kernel) {
  return Search(kernel).run();
}

}  // namespace tirc::simulator
