// Runs an entry in the simulator.
#pragma once

#include "runner/library.h"
#include "runner/tensors.h"
#include "simulator/simulator.h"

namespace tirc::runner {

// Unless a report is an error, the tensors then hold the results. A call that the runtime refuses
// throws CompileError.
std::vector<simulator::Report> run_in_simulator(const Library& library, Arguments& arguments,
                                                const simulator::Options& options);

}  // namespace tirc::runner
