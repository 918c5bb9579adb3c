// What each Phase of the IR lacks.
#pragma once

#include "ir/function.h"

namespace tirc::ir {

// As the printed IR spells it.
std::string_view name_of(Phase phase);

// Reports the first statement of `function` that cannot stand in IR of this phase.
void check_phase(const Function& function, Phase phase, Diagnostics& diagnostics);

}  // namespace tirc::ir
