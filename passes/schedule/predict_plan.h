// The time and the registers that a plan is expected to take.
#pragma once

#include "passes/schedule/step_plan.h"

namespace tirc::passes {

// What the threads that run a body have to themselves, and share.
struct Resources {
  int warpgroups = 1;
  int blocks_per_sm = 1;
  int registers = 255;  // Of each thread.
};

struct LoopPrediction {
  double cycles = 0;  // For every warpgroup of a multiprocessor to make one trip.
  int registers = 0;
  Unit busiest = kTensorCores;
  double busy_cycles = 0;  // Of that unit.
};

// `actions` are those of a steady trip.
LoopPrediction predict(const StepGraph& graph, const Plan& plan, std::span<const Action> actions,
                       bool is_loop, const Resources& resources);

// In cycles from the start of a trip.
struct Period {
  double start = 0, end = 0;
};

// When a warpgroup that has the multiprocessor to itself does each action. A GEMM's period is its
// time on the tensor cores.
std::vector<Period> time_actions(const StepGraph& graph, std::span<const Action> actions);

}  // namespace tirc::passes
