// What the asynchronous copies need of mbarriers.
#pragma once

#include "simulator/machine/grid.h"

namespace tirc::simulator {

// `lanes` must share a clock, and be ordered after the mbarrier's initialization.
Mbarrier& find_mbarrier(Warp& warp, Lanes lanes, Space space, uint64_t address);

}  // namespace tirc::simulator
