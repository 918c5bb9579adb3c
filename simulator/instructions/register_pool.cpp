// setmaxnreg. A block's warps give registers to a pool of the block's, and take them from it.
#include <fmt/core.h>

#include "simulator/checks/reports.h"
#include "simulator/instructions/decoder.h"
#include "simulator/machine/grid.h"

namespace tirc::simulator {
namespace {

constexpr int kFewestRegisters = 24;
constexpr int kMostRegisters = 256;

void resize(Warp& warp, int count, bool raises) {
  if (warp.grid.kernel.starting_registers == 0) return;
  const int taken = count - warp.register_limit;
  if (raises ? taken < 0 : taken > 0) {
    fail_invalid(warp, first_of(warp.alive),
                 fmt::format("{} its registers to {} with setmaxnreg, but has {}",
                             raises ? "raises" : "lowers", count, warp.register_limit));
  }
  warp.missing_registers = std::max(0, taken - warp.block.free_registers);
  if (warp.missing_registers > 0) return warp.retry();
  warp.block.free_registers -= taken;
  warp.register_limit = count;
  ++warp.grid.progress;
}

}  // namespace

Action decode_setmaxnreg(Decoder& decoder) {
  const bool raises = decoder.take_one({"inc", "dec"}) == 0;
  decoder.take("sync");
  decoder.take("aligned");
  decoder.take_type();
  decoder.converge();
  const uint64_t count = decoder.immediate(0);
  decoder.require(
      count >= kFewestRegisters && count <= kMostRegisters && count % kRegisterStep == 0,
      "the count must be a multiple of 8 from 24 to 256");
  if (raises) decoder.instruction.raised_registers = static_cast<int>(count);
  return [=](Warp& warp, Lanes) { resize(warp, static_cast<int>(count), raises); };
}

}  // namespace tirc::simulator
