// What one run compiles: each entry, or each member of its family, for each architecture.
#pragma once

#include <span>

#include "compiler/stages.h"

namespace tirc::compiler {

// What one C function runs, for one value of a family's keys.
using Unit = std::vector<Build>;  // Oldest architecture first.

// An entry's units are together, in the order of `members`. Throws CompileError.
std::vector<Unit> plan_units(const Options& options, const std::vector<std::string>& entries,
                             const std::vector<Member>& members);

// Runs `stages` on each build, or just the unasked ones, in parallel. What they throw goes to the
// build's diagnostics.
void run_builds(const Options& options, std::span<Unit> units, FunctionRef<void(Build&)> stages,
                bool only_unasked = false);

// A message that only some entries, members or architectures gave says which.
void merge_diagnostics(const Options& options, const std::vector<Unit>& units, Diagnostics& merged);

// Of several entries: each binding must serve one of them, and their C names must differ.
void check_entries(const std::vector<Unit>& units);

// For device code alone, where one image holds every entry: their kernels as one build for each
// architecture that they all have.
Unit combine_kernels(const std::vector<Unit>& units);
void keep_architectures_of(const Unit& model, Unit& unit);

}  // namespace tirc::compiler
