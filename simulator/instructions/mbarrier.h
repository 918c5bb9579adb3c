// What the asynchronous copies need of mbarriers.
#pragma once

#include "simulator/machine/grid.h"

namespace tirc::simulator {

// `lanes` must share a clock, and be ordered after the mbarrier's initialization.
Mbarrier& find_mbarrier(Warp& warp, Lanes lanes, Space space, uint64_t address);
// Ends the writes that `accessor` has just made, now or some rounds later.
void complete_bytes_later(const Accessor& accessor, Mbarrier& mbarrier, int64_t bytes);

}  // namespace tirc::simulator
