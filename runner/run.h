// `tirc run`: chooses a device, then calls a compiled entry there on arrays from files.
#pragma once

#include <string>
#include <vector>

#include "compiler/compiler.h"
#include "runner/tensors.h"

namespace tirc::runner {

enum class DeviceChoice { Auto, Gpu, Simulator };

struct RunOptions {
  DeviceChoice device = DeviceChoice::Auto;
  std::vector<Assignment> inputs;
  std::vector<Assignment> outputs;
  uint64_t seed = 0;  // Of random tensors, and of the simulator's schedule.
  bool races_are_warnings = false;
  bool bench = false;
};

struct Placement {
  std::string gpu;  // Its name; empty for the simulator.
  Target target;    // What to compile for.
};

// A GPU takes the newest of `architectures` that it runs, and the simulator the newest of all. If
// there are none, a GPU takes its own and the simulator the newest default.
Placement choose_placement(const RunOptions& options, const std::vector<Target>& architectures);

// `compiled` is a `shared` library for the placement's target. Returns false, with no file written,
// after a report from the simulator; other failures throw CompileError.
bool run(const compiler::Compilation& compiled, const Placement& placement,
         const RunOptions& options);

}  // namespace tirc::runner
