// Searches for the plan with the least predicted time.
#pragma once

#include "passes/schedule/predict_plan.h"

namespace tirc::passes {

// However many a thread may have, ptxas was seen to serialise the GEMMs of plans that need more.
inline constexpr int kMostPlannedRegisters = 240;

// How far the iterations of a loop may overlap.
struct Freedom {
  bool is_loop = false;
  bool may_carry_gemms = false;
  bool may_ping_pong = false;
  bool may_make_work_late = false;  // For its own sake, and not only behind a late GEMM.
  std::vector<bool> may_be_late;    // For each step; empty if none may.
};

struct Choice {
  Plan plan;
  LoopPrediction prediction;
  // What a clearly faster plan would have needed, if too few registers ruled it out; else 0.
  int wanted_registers = 0;
};

Choice keep_source_order(const StepGraph& graph, bool is_loop, const Resources& resources);
Choice choose_plan(const StepGraph& graph, const Freedom& freedom, const Resources& resources);

}  // namespace tirc::passes
