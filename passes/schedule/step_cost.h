// How long one warpgroup keeps each unit of a Hopper multiprocessor busy with a tile statement.
#pragma once

#include <array>
#include <map>

#include "passes/analysis/site.h"

namespace tirc::passes {

using Allocations = std::map<uint64_t, Allocate>;  // By the storage's id.

enum Unit { kTensorCores, kArithmetic, kSpecialFunctions, kLoadStore, kUnits };

// In cycles.
struct StepCost {
  std::array<double, kUnits> busy = {};
  double latency = 0;  // For which its warps stand still, and others may use the units.
  double queued = 0;   // Of a GEMM: the part that is still to run once its warps can go on.
  // For its loads, which ptxas issues well before it needs them.
  double registers = 0;
};

StepCost cost_of(const Stmt& stmt, const Allocations& allocations);
// Whether the warps that hold parts of a line must exchange them through shared memory.
bool crosses_warps(const Reduce& reduce, const Allocations& allocations);
std::string_view unit_name(Unit unit);

}  // namespace tirc::passes
