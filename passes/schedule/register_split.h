// How a multiprocessor's registers are divided among blocks, and between their two roles.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

struct RegisterSplit {
  int producer = 0;  // 0 if the producer gives nothing away.
  int consumer = 0;  // The most that a consumer may use.
};

// Registers are dealt out by the warpgroup, so a whole one is added only to give its share away, or
// because it loads tiles itself, which `gathers` says.
int producer_size(bool gathers, const RegisterSplit& split);

// For consumers that need `registers`, in each of `blocks` resident blocks. One block is always
// given what there is; several are refused if that is too little.
std::optional<RegisterSplit> split_registers(const Stmt& kernel, bool gathers, int blocks,
                                             int registers, const Target& target);
// The most that consumers may need for some split to serve them.
int most_registers(const Stmt& kernel, bool gathers, int blocks, const Target& target);

// Estimates from before layouts. A thread's share of the fragments that are live at once, and what
// that leaves beside a producer that keeps the fewest registers that it can.
int64_t fragment_registers(const Stmt& kernel);
int64_t spare_registers(const Stmt& kernel, const Target& target);
bool would_spill(const Stmt& kernel, const Target& target);

}  // namespace tirc::passes
