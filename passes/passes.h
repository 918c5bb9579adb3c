// The passes, in the order that they run.
#pragma once

#include <span>
#include <string_view>

#include "ir/function.h"
#include "ir/target.h"

namespace tirc::passes {

struct PassContext {
  const Target& target;
  Diagnostics& diagnostics;
  bool optimize = true;  // False at -O0.
  bool auto_bind = false;
  // A call's last kernel may let the next launch start before its own last global write.
  bool early_launch_trigger = false;
  bool warns_of_dropped_accesses = false;  // For a run in the simulator.
  bool keeps_tiles = false;                // The author's tile sizes stand.
  bool batch_invariant = false;            // No order of summation may depend on a size.
};

// The phase of IR that a pass needs, and the one that it leaves.
struct Phases {
  ir::Phase takes;
  ir::Phase gives = takes;
};

// A pass reports the user's errors to the context or throws CompileError. None may run after an
// error.
struct Pass {
  std::string_view name;
  void (*transform)(ir::Module& module, const PassContext& context);
  Phases phases;
  bool optional = false;  // Skipped at -O0.

  void run(ir::Module& module, const PassContext& context) const {
    transform(module, context);
    module.host.phase = phases.gives;
  }
};

// From the frontend's module to a host function and its kernels. A name may come more than once.
std::span<const Pass> pipeline();

}  // namespace tirc::passes
