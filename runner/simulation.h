// Runs an entry in the simulator.
#pragma once

#include "runner/library.h"
#include "runner/tensors.h"
#include "simulator/simulator.h"

namespace tirc::runner {

// Prints the simulator's reports, and returns whether none was an error. A call that the runtime
// refuses throws CompileError.
bool run_in_simulator(const Library& library, Arguments& arguments,
                      const simulator::Options& options);

}  // namespace tirc::runner
