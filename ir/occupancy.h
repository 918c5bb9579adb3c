// How many blocks of a kernel one multiprocessor holds at once.
#pragma once

#include <cstdint>
#include <string>

#include "ir/target.h"

namespace tirc {

struct Occupancy {
  int64_t blocks = 0;
  int64_t warps = 0;
  int64_t most_warps = 0;  // That the multiprocessor could hold.
  std::string limits;      // The resources that allow no more: "registers and shared memory".
};

// `target` is the architecture as it is built, with no limit changed.
Occupancy find_occupancy(const Target& target, int threads, int registers, int64_t shared_bytes);

}  // namespace tirc
