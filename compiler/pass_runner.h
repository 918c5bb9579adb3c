// Runs the list of passes on a build's module.
#pragma once

#include "compiler/build.h"
#include "passes/passes.h"

namespace tirc::compiler {

// What becomes of a kernel that fits in shared memory only as -O0 compiles it.
enum class Overflow { Fails, GoesLiteral };

// Both return false after an error.
bool run_passes(const Options& options, Overflow overflow, Build& build);
bool run_passes_before(std::string_view pass, const Options& options, Build& build);

// Prints and verifies what a stage has left, where the options ask for that.
void inspect_after(std::string_view stage, const Options& options, const Build& build);

passes::PassContext make_context(const Options& options, Build& build);

}  // namespace tirc::compiler
