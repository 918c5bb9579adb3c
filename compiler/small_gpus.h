// A GPU with no code of its own runs an older architecture's. An A100's plan may then meet an L4,
// a 4090 or a 5090, which give a block 99 KB of shared memory and not 163. Limiting every sm_80
// plan to that would slow the A100, so a plan that takes more gets a second beside it.
#pragma once

#include "compiler/units.h"

namespace tirc::compiler {

// `units` have been through the passes; so have the builds that this adds.
void add_plans_for_small_gpus(const Options& options,
                              const std::optional<toolkit::Toolkit>& toolkit,
                              std::vector<Unit>& units);

// Those that failed, as where the author's own tiles do not fit. A remark says so.
void drop_failed_plans_for_small_gpus(Unit& unit);

}  // namespace tirc::compiler
