#include "compiler/pass_runner.h"

#include <algorithm>
#include <cstdio>

#include "ir/printer.h"
#include "ir/verifier.h"

namespace tirc::compiler {
namespace {

// Every tile has its layout and its place by the end of this pass, and still has its shape.
constexpr std::string_view kLastPassOfLayouts = "plan-shared-memory";
constexpr std::string_view kCheckOfSharedMemory = "check-shared-memory";

// Empty if none fails. The optional passes work for `planned`.
std::string_view first_failing_pass(const Options& options, const Target& planned, Build& build,
                                    std::string_view end = {}) {
  for (const passes::Pass& pass : passes::pipeline()) {
    if (pass.name == end) break;
    if (pass.optional && !options.optimize) continue;
    const passes::PassContext context =
        make_context(options, pass.optional ? planned : build.code.target, build);
    timed(build, pass.name, [&] { pass.run(build.code.module, context); });
    if (build.diagnostics.has_errors()) return pass.name;
    inspect_after(pass.name, options, build);
    if (options.emit == Emit::Layout && pass.name == kLastPassOfLayouts) break;
  }
  return {};
}

}  // namespace

// The optional passes fill shared memory before later ones have added their temporaries and
// padding. If the kernel then does not fit, they try again with less, and at last are left out.
bool run_passes(const Options& options, Overflow overflow, Build& build) {
  const ir::Module source = build.code.module;
  const Diagnostics earlier = build.diagnostics;
  const Target& target = build.code.target;
  Target planned = target;
  int64_t& room = planned.limits.max_shared_memory_per_block;
  Options again = options;
  std::string_view failed = first_failing_pass(options, planned, build);
  for (int64_t reserve = 1024; failed == kCheckOfSharedMemory && again.optimize; reserve *= 8) {
    again.optimize = room > 0;
    if (!again.optimize && overflow == Overflow::Fails) break;
    room = std::max<int64_t>(target.limits.max_shared_memory_per_block - reserve, 0);
    build.code.module = source;
    build.diagnostics = earlier;
    failed = first_failing_pass(again, planned, build);
  }
  if (failed.empty() && again.optimize != options.optimize)
    build.diagnostics.warning(source.host.location,
                              fmt::format("this fits in the shared memory of {} only as -O0 "
                                          "compiles it, which is slow; use smaller tiles",
                                          target.name));
  return failed.empty();
}

bool run_passes_before(std::string_view pass, const Options& options, Build& build) {
  return first_failing_pass(options, build.code.target, build, pass).empty();
}

void inspect_after(std::string_view stage, const Options& options, const Build& build) {
  const std::string& architecture = build.code.target.name;
  if (std::ranges::any_of(options.print_after, [&](const std::string& wanted) {
        return wanted == stage || wanted == "all";
      }))
    fmt::print(stderr, "# After {}, for {}\n{}\n", stage, architecture,
               ir::to_string(build.code.module));
  if (!options.verify) return;
  Diagnostics faults;
  ir::verify(build.code.module, faults);
  std::string text;
  for (const Diagnostic& fault : faults.all()) text += render(fault);
  if (faults.has_errors())
    throw InternalError(
        fmt::format("the IR is invalid after '{}', for {}:\n{}", stage, architecture, text));
}

passes::PassContext make_context(const Options& options, const Target& target, Build& build) {
  return {target,
          build.diagnostics,
          options.optimize,
          options.auto_bind,
          options.early_launch_trigger,
          options.warns_of_dropped_accesses,
          options.keeps_tiles,
          options.batch_invariant};
}

}  // namespace tirc::compiler
