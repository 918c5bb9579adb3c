// Orders the statements around a kernel's wgmma GEMMs, so that the tensor cores and the other units
// work at the same time. Each body becomes a graph (step_graph.h), gets a plan (choose_plan.h), and
// is written out again (expand_plan.h).
#pragma once

#include "passes/schedule/predict_plan.h"

namespace tirc::passes {

struct Schedule {
  Stmt body;
  int registers = 0;               // That a thread is expected to need.
  std::vector<std::string> lines;  // For the report.
  std::vector<Diagnostic> remarks;
};

// `body` is what the threads of `kernel` run, with a wait after each wgmma, and the waits of
// `feeds`. With no resources to plan for, the statements keep their order. So do those of a loop
// that loads one of `consumer_prefetches`, which pipeline-loops has yet to see.
Schedule schedule_gemms(const Stmt& body, const Stmt& kernel, std::span<const Feed> feeds,
                        const std::optional<Resources>& resources, const Function& function,
                        const IdSet& consumer_prefetches = {});

// The most that each of `threads` may have, for `blocks` such blocks to be resident.
int register_limit(int threads, int blocks, const Target& target);

}  // namespace tirc::passes
