#include "compiler/pass_runner.h"

#include <algorithm>
#include <cstdio>

#include "ir/printer.h"
#include "ir/verifier.h"
#include "passes/host/unaligned_variants.h"

namespace tirc::compiler {
namespace {

// Every tile has its layout and its place by the end of this pass, and still has its shape.
constexpr std::string_view kLastPassOfLayouts = "plan-shared-memory";
constexpr std::string_view kCheckOfSharedMemory = "check-shared-memory";

// The tiles are still the author's, and the variants for dynamic sizes know their own.
constexpr std::string_view kLastPassOfSourceTiles = "add-fast-variants";

// Only the stub looks at a tensor's address, and tirc's own tensors are aligned.
bool may_meet_unaligned_tensors(const Options& options) {
  return options.emit >= Emit::Object && !options.is_run_by_tirc;
}

// Empty if none fails.
std::string_view first_failing_pass(const Options& options, Build& build,
                                    std::string_view end = {}) {
  const passes::PassContext context = make_context(options, build);
  passes::TensorAlignments asked;
  for (const passes::Pass& pass : passes::pipeline()) {
    if (pass.name == end) break;
    if (pass.optional && !options.optimize) continue;
    timed(build, pass.name, [&] { pass.run(build.code.module, context); });
    if (build.diagnostics.has_errors()) return pass.name;
    inspect_after(pass.name, options, build);
    if (options.emit == Emit::Layout && pass.name == kLastPassOfLayouts) break;
    if (pass.name == kLastPassOfSourceTiles && end.empty() && may_meet_unaligned_tensors(options))
      asked = passes::find_asked_alignments(build.code.module);
  }
  if (!asked.empty()) {
    timed(build, "unaligned-variants",
          [&] { passes::add_unaligned_variants(build.code.module, asked); });
    inspect_after("unaligned-variants", options, build);
  }
  return {};
}

}  // namespace

// What the optional passes plan fits. But the layouts that are fastest can need a larger buffer
// between warps than the literal ones, and a kernel that can fit is never refused.
bool run_passes(const Options& options, Overflow overflow, Build& build) {
  const ir::Module source = build.code.module;
  const Diagnostics earlier = build.diagnostics;
  const std::string_view failed = first_failing_pass(options, build);
  if (failed != kCheckOfSharedMemory || !options.optimize || overflow == Overflow::Fails)
    return failed.empty();
  Options literal = options;
  literal.optimize = false;
  build.code.module = source;
  build.diagnostics = earlier;
  if (!first_failing_pass(literal, build).empty()) return false;
  build.diagnostics.warning(source.host.location,
                            fmt::format("this fits in the shared memory of {} only as -O0 "
                                        "compiles it, which is slow; use smaller tiles",
                                        build.code.target.name));
  return true;
}

bool run_passes_before(std::string_view pass, const Options& options, Build& build) {
  return first_failing_pass(options, build, pass).empty();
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

passes::PassContext make_context(const Options& options, Build& build) {
  return {build.code.target,
          build.diagnostics,
          options.optimize,
          options.auto_bind,
          options.early_launch_trigger,
          options.warns_of_dropped_accesses,
          options.keeps_tiles,
          options.batch_invariant};
}

}  // namespace tirc::compiler
