// Finds registers that the PTX reads without having defined them.
#pragma once

#include <optional>

#include "simulator/machine/kernel.h"

namespace tirc::simulator {

// Looks at every path, whether or not a thread would take it: ptxas does so too, and may reuse such
// a register too early on the paths that do define it. A guarded write counts as a definition, and
// a move only hands the question on.
std::optional<UnwrittenRead> find_unwritten_read(const Kernel& kernel);

}  // namespace tirc::simulator
