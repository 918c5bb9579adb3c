#include "ir/occupancy.h"

#include <algorithm>
#include <utility>

namespace tirc {
namespace {

// A warp's registers all come from one quarter of the register file.
constexpr int64_t kQuarters = 4, kRegistersPerQuarter = int64_t{16} * 1024, kRegisterUnit = 256;

struct Multiprocessor {
  int64_t warps;
  int64_t blocks;
  int64_t shared_unit = 128;
  int64_t reserved_shared_bytes = 1024;  // For each block.
};

Multiprocessor multiprocessor_of(int capability) {
  if (capability == 75) return {32, 16, 256, 0};
  if (capability == 86 || capability == 87) return {48, 16};
  if (capability == 89 || capability >= 120) return {48, 24};
  return {64, 32};
}

int64_t round_up(int64_t value, int64_t unit) {
  return (std::max<int64_t>(value, 1) + unit - 1) / unit * unit;
}

}  // namespace

Occupancy find_occupancy(const Target& target, int threads, int registers, int64_t shared_bytes) {
  const Multiprocessor sm = multiprocessor_of(target.capability);
  const int64_t warps = round_up(threads, kWarpSize) / kWarpSize;
  const int64_t warp_registers = round_up(registers * kWarpSize, kRegisterUnit);
  const std::pair<const char*, int64_t> bounds[] = {
      {"threads", sm.warps / warps},
      {"registers", kRegistersPerQuarter / warp_registers * kQuarters / warps},
      {"shared memory", (target.limits.max_shared_memory_per_block + sm.reserved_shared_bytes) /
                            round_up(shared_bytes + sm.reserved_shared_bytes, sm.shared_unit)},
      {"the number of blocks", sm.blocks},
  };
  Occupancy result = {.blocks = sm.blocks, .most_warps = sm.warps};
  for (const auto& [resource, blocks] : bounds) result.blocks = std::min(result.blocks, blocks);
  for (const auto& [resource, blocks] : bounds)
    if (blocks == result.blocks)
      result.limits += std::string(result.limits.empty() ? "" : " and ") + resource;
  result.warps = result.blocks * warps;
  return result;
}

}  // namespace tirc
