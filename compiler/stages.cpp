#include "compiler/stages.h"

#include "codegen/cuda_import/cuda_import.h"
#include "codegen/cuda_import/imported_effects.h"
#include "codegen/device/device.h"
#include "compiler/assembly.h"
#include "compiler/choice.h"
#include "compiler/dispatch.h"
#include "compiler/kernel_limits.h"
#include "compiler/layout_picture.h"
#include "compiler/pass_runner.h"

namespace tirc::compiler {
namespace {

using toolkit::Toolkit;

// A call that Clang refuses may be dead, or be right once its operands are constants.
void find_cuda_effects(const Toolkit& toolkit, Build& build) {
  Diagnostics ignored;
  ir::Module& module = build.code.module;
  build.imported =
      codegen::compile_cuda_source(module, build.code.target, toolkit, ignored, build.inputs);
  if (!build.imported.empty()) codegen::record_imported_effects(module, build.imported);
}

void import_cuda_source(const Toolkit& toolkit, Build& build) {
  if (codegen::serves_every_call(build.imported, build.code.module)) return;
  build.imported = codegen::compile_cuda_source(build.code.module, build.code.target, toolkit,
                                                build.diagnostics, build.inputs);
}

void lower_module(const Options& options, const std::optional<Toolkit>& toolkit, Overflow overflow,
                  Build& build) {
  const ir::Module& module = build.code.module;
  inspect_after("frontend", options, build);
  if (options.report) build.statements = find_tile_statements(module.host);
  if (module.kernels.empty()) {
    if (toolkit && options.optimize && codegen::calls_cuda_source(module))
      timed(build, "cuda-effects", [&] { find_cuda_effects(*toolkit, build); });
    if (!run_passes(options, overflow, build)) return;
  }
  if (options.emit == Emit::Layout)
    build.text =
        draw_layout(module.host, options.drawn_buffer, build.code.target, build.diagnostics);
  for (const ir::DeviceFunction& kernel : module.kernels) check_parameter_bytes(kernel);
}

}  // namespace

void lower(const Options& options, const std::optional<Toolkit>& toolkit, Build& build) {
  if (build.config.cases.empty())
    lower_best_choice(options, build, [&](Overflow overflow, Build& attempt) {
      lower_module(options, toolkit, overflow, attempt);
    });
  else if (load_cases(options, build))
    lower_module(options, toolkit, Overflow::GoesLiteral, build);
}

void generate_code(const Options& options, const std::optional<Toolkit>& toolkit, Build& build) {
  if (!toolkit) return;
  const ir::Module& module = build.code.module;
  const Target& target = build.code.target;
  if (codegen::calls_cuda_source(module))
    timed(build, "cuda-import", [&] { import_cuda_source(*toolkit, build); });
  if (build.diagnostics.has_errors()) return;
  const codegen::DeviceOptions device = {options.optimize, toolkit->libdevice(), build.imported,
                                         options.line_info || options.is_run_by_tirc};
  if (options.emit == Emit::Llvm)
    timed(build, "llvm", [&] { build.text = codegen::emit_device_llvm(module, target, device); });
  if (options.emit < Emit::Ptx && options.emit != Emit::Nothing && !options.report) return;
  timed(build, "ptx", [&] { build.code.ptx = codegen::emit_ptx(module, target, device); });
  if (options.skip_ptxas || (options.emit < Emit::Cubin && !options.report)) return;
  const auto with_copied_operands = [&] {
    codegen::DeviceOptions copying = device;
    copying.copies_wgmma_operands = true;
    return codegen::emit_ptx(module, target, copying);
  };
  timed(build, "ptxas", [&] { assemble(options, *toolkit, with_copied_operands, build); });
}

}  // namespace tirc::compiler
