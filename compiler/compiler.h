// The compiler as a library: from a kernel's file to the bytes of one artifact.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "codegen/toolkit/ptxas_log.h"
#include "compiler/instructions.h"
#include "compiler/options.h"
#include "ir/function.h"
#include "ir/function_ref.h"

namespace tirc::compiler {

struct StageTime {
  std::string architecture;  // Empty for a stage that serves them all.
  std::string stage;
  double seconds = 0;
};

struct SharedBuffer {
  std::string name;
  ir::Expr offset;
  ir::Expr bytes;
};

struct KernelReport {
  std::string architecture;
  std::string name;
  int threads = 0;
  ir::Expr shared_bytes;  // Dynamic shared memory.
  toolkit::KernelResources resources;
  std::vector<SharedBuffer> buffers;
  std::vector<TileStatement> statements;
  std::vector<std::string> plan;
};

struct Compilation {
  std::string name;  // The C name.
  std::vector<ir::Parameter> parameters;
  std::string artifact;
  std::string companion;                    // The header or the manifest, for kinds that have one.
  std::vector<std::string> inputs;          // Every file that was read.
  std::vector<std::string> configurations;  // For the report, a line each.
  std::vector<KernelReport> kernels;
  std::vector<StageTime> times;
};

// Null exactly when an error was reported. Writes nothing but what Options::print_after asks for,
// which goes to standard error at once.
std::optional<Compilation> compile(const Options& options, Diagnostics& diagnostics);

// The entries of the input. What goes wrong is reported.
std::vector<frontend::Entry> list_entries(const Options& options, Diagnostics& diagnostics);

// Runs `action`, and reports what it throws: the user's error as such, the rest as a bug in tirc.
void report_failures(Diagnostics& diagnostics, FunctionRef<void()> action);

}  // namespace tirc::compiler
