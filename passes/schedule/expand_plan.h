// Writes out a plan: its steps, with the waits, arrivals and ping-pong barriers between them.
#pragma once

#include "passes/schedule/loop_frame.h"

namespace tirc::passes {

// The threads that run the plan, from the block's first.
struct Consumers {
  Var thread;
  int warpgroups;

  // What they run once, before any loop with ping-pong.
  Stmt start_ping_pong(const Location& location) const;
};

// For a plan that keeps iterations apart.
Stmt expand_body(const StepGraph& graph, const Plan& plan, const Consumers& consumers);
// The loop of `frame`, whose core `graph` describes, with what must stand before and after it.
Stmt expand_loop(const LoopFrame& frame, const StepGraph& graph, const Plan& plan,
                 const Consumers& consumers);

}  // namespace tirc::passes
