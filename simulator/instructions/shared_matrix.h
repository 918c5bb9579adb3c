// A factor that wgmma or tcgen05.mma reads from shared memory through a descriptor.
#pragma once

#include "simulator/checks/races.h"
#include "simulator/instructions/tensor_core.h"

namespace tirc::simulator {

// Of k, in one instruction.
inline constexpr int kDepthBytes = 32;

struct SharedMatrix {
  uint64_t descriptor;
  Type type;
  bool transposed;  // Lines are contiguous, and not k.
};

Factor load_factor(const Accessor& accessor, const SharedMatrix& matrix, int first_line, int lines);

}  // namespace tirc::simulator
