// One architecture's way from the source to a cubin.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/host/host.h"
#include "codegen/toolkit/toolkit.h"
#include "compiler/compiler.h"
#include "compiler/family.h"

namespace tirc::compiler {

struct Build {
  codegen::HostArchitecture code;  // The target; then the module and the PTX, as they are made.
  std::string entry;               // Empty for the file's only one.
  bool is_one_of_several = false;  // Its C name and its bindings are then checked with the others'.
  bool is_unasked = false;         // It is there for GPUs that another's plan would not fit.
  const Member* member = nullptr;  // Outside a family, one with no keys.
  std::vector<frontend::Binding> config;
  std::string name;  // The C name.
  std::vector<std::string> inputs;
  std::vector<std::string> offered_entries;  // In place of a module: see frontend::Result.
  std::vector<std::string> unused_bindings;
  std::vector<TileStatement> statements;  // For the report.
  std::string text;                       // For Emit::Layout and Emit::Llvm.
  std::string assembled_ptx;
  std::string cubin;
  std::vector<KernelReport> kernels;
  std::vector<StageTime> times;
  Diagnostics diagnostics;
};

// The frontend and the passes. Each stage ends at the first error.
void lower(const Options& options, const std::optional<toolkit::Toolkit>& toolkit, Build& build);
// The rest, as far as `options.emit` needs.
void generate_code(const Options& options, const std::optional<toolkit::Toolkit>& toolkit,
                   Build& build);

// Appends `name` unless it is there.
void add_once(std::vector<std::string>& names, const std::string& name);

frontend::Request make_request(const Options& options, const Target& target);

// Runs `action` and appends the time that it took. An InternalError gains the stage's name.
void timed(std::vector<StageTime>& times, const std::string& architecture, std::string_view stage,
           FunctionRef<void()> action);

}  // namespace tirc::compiler
