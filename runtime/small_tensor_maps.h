// For Blackwell, drivers may set bit 85 in the map of a small tensor that is not dense, and TMA
// then faults now and again. NVIDIA's remedy (release notes of driver 595.71.05) is to clear it
// below 128 KB. A driver without the fault leaves it clear there, so no version is asked.
#pragma once

#include "tirc/abi.h"

namespace tirc::runtime {

// `major_capability()` is called only for a map that may have the fault.
void mend_small_tensor_map(const tirc_tensor_map& map, void* encoded, auto major_capability) {
  constexpr int64_t kSmallBytes = int64_t{128} * 1024;
  constexpr int kBit = 85;
  int64_t last_element = 0;  // In bytes.
  for (int64_t axis = 0; axis < map.rank; ++axis) {
    const int64_t steps = map.extents[axis] - 1;
    last_element += (steps < kSmallBytes ? steps : kSmallBytes) * map.strides[axis];
  }
  if (last_element + map.strides[0] >= kSmallBytes) return;
  unsigned char& byte = static_cast<unsigned char*>(encoded)[kBit / 8];
  constexpr unsigned kMask = 1U << kBit % 8;
  if ((byte & kMask) == 0) return;
  const int major = major_capability();
  if (major >= 10 && major <= 12) byte &= ~kMask;
}

}  // namespace tirc::runtime
