// A warp's registers, and which of their bits came from memory that nothing wrote.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "simulator/machine/kernel.h"
#include "simulator/machine/memory.h"

namespace tirc::simulator {

struct Value {
  uint64_t bits = 0;
  uint64_t undefined = 0;
};

// The load that an undefined value came from, or a shuffle: then the span is a lane's register.
struct Origin {
  const Instruction* load = nullptr;
  Span span;
};

class Registers {
 public:
  explicit Registers(uint32_t count) : wgmma_groups(count), rows_(count), taints_(count) {}

  // Makes them ready for another warp. Their values stay, as a GPU's do.
  void recycle();

  bool is_tainted(const Operand& operand) const { return taints_[operand.index] != nullptr; }

  // The values of all lanes, before the operand's flip. Only for registers that are not tainted.
  uint64_t* row(const Operand& operand) { return rows_[operand.index].data(); }

  Value get(const Operand& operand, int lane) {
    Value value{rows_[operand.index][lane] ^ operand.flip};
    if (const Taint* taint = taints_[operand.index].get(); taint && taint->undefined[lane]) {
      value.undefined = taint->undefined[lane];
      origin = taint->origin;
    }
    return value;
  }

  void set(const Operand& operand, int lane, Value value) {
    const uint64_t mask = low_mask(operand.bits);
    rows_[operand.index][lane] = value.bits & mask;
    if (value.undefined || is_tainted(operand)) set_taint(operand, lane, value.undefined & mask);
  }

  // Of the undefined value that was read last; the next undefined result inherits it.
  Origin origin;
  // For each register, the number of the wgmma group that wrote it, or 0.
  std::vector<uint32_t> wgmma_groups;

 private:
  struct Taint {
    Lanes lanes = 0;
    Origin origin;
    std::array<uint64_t, kWarpSize> undefined{};
  };

  void set_taint(const Operand& operand, int lane, uint64_t undefined);

  std::vector<std::array<uint64_t, kWarpSize>> rows_;
  std::vector<std::unique_ptr<Taint>> taints_;
};

}  // namespace tirc::simulator
