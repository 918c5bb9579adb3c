// A factor that wgmma or tcgen05.mma reads from shared memory through a descriptor.
#pragma once

#include "simulator/checks/races.h"
#include "simulator/instructions/tensor_core.h"
#include "simulator/machine/memory.h"

namespace tirc::simulator {

// Of k, in one instruction.
inline constexpr int kDepthBytes = 32;

struct SharedMatrix {
  uint64_t descriptor;
  Type type;
  bool transposed;  // Lines are contiguous, and not k.
  uint32_t rank;    // Of the block whose memory holds it.
  int depth_bytes = kDepthBytes;
};

Factor load_factor(const Accessor& accessor, const SharedMatrix& matrix, int first_line, int lines);
// The first 16 bytes of a line whose k is contiguous.
Packet load_line_start(const Accessor& accessor, uint64_t descriptor, uint32_t rank, int line);

}  // namespace tirc::simulator
