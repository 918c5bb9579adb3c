#include "simulator/machine/registers.h"

#include <algorithm>

namespace tirc::simulator {

void Registers::recycle() {
  for (std::unique_ptr<Taint>& taint : taints_) taint.reset();
  std::fill(wgmma_groups.begin(), wgmma_groups.end(), 0);
}

void Registers::set_taint(const Operand& operand, int lane, uint64_t undefined) {
  std::unique_ptr<Taint>& taint = taints_[operand.index];
  if (!taint) taint = std::make_unique<Taint>();
  taint->undefined[lane] = undefined;
  if (undefined) {
    taint->lanes |= only(lane);
    taint->origin = origin;
  } else {
    taint->lanes &= ~only(lane);
    if (taint->lanes == 0) taint.reset();
  }
}

}  // namespace tirc::simulator
