// One entry's compilation for one architecture, as the stages fill it in.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/host/host.h"
#include "compiler/compiler.h"
#include "compiler/config.h"
#include "compiler/family.h"

namespace tirc::compiler {

struct Build {
  codegen::HostArchitecture code;  // The target; then the module and the PTX, as they are made.
  std::string entry;               // Empty for the file's only one.
  bool is_one_of_several = false;  // Its C name and its bindings are then checked with the others'.
  bool is_unasked = false;         // It is there for GPUs that another's plan would not fit.
  const Member* member = nullptr;  // Outside a family, one with no keys.
  Config config;                   // With only the cases that are for this member.
  std::string name;                // The C name.
  std::vector<std::string> inputs;
  std::vector<std::string> offered_entries;  // In place of a module: see frontend::Result.
  std::vector<frontend::Binding> bindings;   // All that the frontend was given.
  std::vector<std::string> unused_bindings;
  std::optional<std::string> autotuned;     // See frontend::Result.
  std::vector<std::string> configurations;  // Those that were taken, and why: a line each.
  bool passes_over_first = false;           // The first configuration is not the only one taken.
  std::vector<TileStatement> statements;    // For the report.
  std::string imported;                     // The bitcode of its CUDA source.
  std::string text;                         // For Emit::Layout and Emit::Llvm.
  std::string assembled_ptx;
  std::string cubin;
  std::vector<KernelReport> kernels;
  std::vector<StageTime> times;
  Diagnostics diagnostics;
};

// Appends `name` unless it is there.
void add_once(std::vector<std::string>& names, const std::string& name);

// Runs `action` and appends the time that it took. An InternalError gains the stage's name.
void timed(std::vector<StageTime>& times, const std::string& architecture, std::string_view stage,
           FunctionRef<void()> action);
void timed(Build& build, std::string_view stage, FunctionRef<void()> action);

// The message of a build's first error.
std::string first_error(const Build& build);

}  // namespace tirc::compiler
