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
  const Member* member = nullptr;  // Outside a family, one with no keys.
  std::vector<frontend::Binding> config;
  std::string name;  // The C name.
  std::vector<std::string> inputs;
  std::string text;  // For Emit::Layout and Emit::Llvm.
  std::string assembled_ptx;
  std::string cubin;
  std::vector<KernelReport> kernels;
  std::vector<StageTime> times;
  Diagnostics diagnostics;
};

// Goes as far as `options.emit` needs, or to the first stage that reports an error. Without a
// toolkit it ends after the passes.
void run_stages(const Options& options, const std::optional<toolkit::Toolkit>& toolkit,
                Build& build);

frontend::Request make_request(const Options& options, const Target& target);

// Runs `action` and appends the time that it took. An InternalError gains the stage's name.
void timed(std::vector<StageTime>& times, const std::string& architecture, std::string_view stage,
           FunctionRef<void()> action);

}  // namespace tirc::compiler
