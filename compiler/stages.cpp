#include "compiler/stages.h"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <ctime>

#include "codegen/cuda_import/cuda_import.h"
#include "codegen/cuda_import/imported_effects.h"
#include "codegen/device/device.h"
#include "codegen/toolkit/binaries.h"
#include "codegen/toolkit/files.h"
#include "compiler/kernel_limits.h"
#include "compiler/layout_picture.h"
#include "frontend/syntax/parser.h"
#include "frontend/tir/reader.h"
#include "ir/builder.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "ir/visitor.h"
#include "passes/passes.h"

namespace tirc::compiler {
namespace {

// Every tile has its layout and its place by the end of this pass, and still has its shape.
constexpr std::string_view kLastPassOfLayouts = "plan-shared-memory";
constexpr std::string_view kCheckOfSharedMemory = "check-shared-memory";

double now() {
  timespec time = {};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

std::string default_name(const ir::Function& entry, const std::string& input) {
  if (entry.name != "main") return entry.name;
  std::string name = toolkit::stem_of(input);
  std::replace_if(name.begin(), name.end(), [](unsigned char c) { return !std::isalnum(c); }, '_');
  return name.empty() || std::isdigit(name[0]) ? "_" + name : name;
}

// Only a name that a program will call has to suit C.
std::string choose_name(const Options& options, Build& build) {
  const ir::Function& entry = build.code.module.host;
  std::string name = options.name.empty() ? default_name(entry, options.input) : options.name;
  if (build.is_one_of_several && !options.name.empty()) name += "_" + entry.name;
  if (options.emit < Emit::Object) return name;
  const bool is_valid = codegen::is_valid_c_name(name);
  if (is_valid && !codegen::is_in_c_library(name)) return name;
  if (options.is_run_by_tirc) return name + "_";
  if (!is_valid)
    throw CompileError(
        entry.location,
        fmt::format("'{}' cannot name a C function; choose a name with --name", name));
  build.diagnostics.warning(
      entry.location, fmt::format("'{}' would replace the C library's function of that name in a "
                                  "program that links it; choose another with --name",
                                  name));
  return name;
}

std::vector<SharedBuffer> shared_buffers(const ir::DeviceFunction& kernel) {
  std::vector<SharedBuffer> buffers;
  ir::visit(kernel.body, [&](const ir::Stmt& stmt) {
    const auto* allocate = stmt.as<ir::Allocate>();
    if (!allocate || allocate->storage->space != ir::Space::Shared) return;
    const ir::StorageFields& storage = *allocate->storage;
    const SharedBuffer buffer = {storage.name, allocate->byte_offset,
                                 storage.shape.front() * storage.type.bytes()};
    // Unrolling repeats an allocation.
    if (std::none_of(buffers.begin(), buffers.end(), [&](const SharedBuffer& old) {
          return old.name == buffer.name && ir::equal(old.offset, buffer.offset);
        }))
      buffers.push_back(buffer);
  });
  return buffers;
}

class Stages {
 public:
  Stages(const Options& options, const std::optional<toolkit::Toolkit>& toolkit, Build& build)
      : options_(options), toolkit_(toolkit), build_(build) {}

  void lower() {
    if (!transform("frontend", [&] { load(); })) return;
    if (options_.report) build_.statements = find_tile_statements(module_.host);
    if (toolkit_ && options_.optimize && module_.kernels.empty() &&
        codegen::calls_cuda_source(module_))
      stage("cuda-effects", [&] { find_cuda_effects(); });
    if (module_.kernels.empty() && !run_passes()) return;
    if (options_.emit == Emit::Layout)
      build_.text = draw_layout(module_.host, options_.drawn_buffer, target_, build_.diagnostics);
    for (const ir::DeviceFunction& kernel : module_.kernels) check_parameter_bytes(kernel);
  }

  void generate_code() {
    if (!toolkit_) return;
    if (codegen::calls_cuda_source(module_)) stage("cuda-import", [&] { import_cuda_source(); });
    if (build_.diagnostics.has_errors()) return;
    if (options_.emit == Emit::Llvm)
      stage("llvm", [&] { build_.text = codegen::emit_device_llvm(module_, target_, device()); });
    if (options_.emit < Emit::Ptx && options_.emit != Emit::Nothing && !options_.report) return;
    stage("ptx", [&] { build_.code.ptx = codegen::emit_ptx(module_, target_, device()); });
    if (options_.skip_ptxas) return;
    if (options_.emit >= Emit::Cubin || options_.report) stage("ptxas", [&] { assemble(); });
  }

 private:
  void stage(std::string_view name, FunctionRef<void()> action) {
    timed(build_.times, target_.name, name, action);
  }

  // A stage that leaves IR. Returns whether the next may run.
  bool transform(std::string_view name, FunctionRef<void()> action) {
    stage(name, action);
    if (build_.diagnostics.has_errors() || !build_.offered_entries.empty()) return false;
    for (const std::string& wanted : options_.print_after) {
      if (wanted != name && wanted != "all") continue;
      fmt::print(stderr, "# After {}, for {}\n{}\n", name, target_.name, ir::to_string(module_));
      break;
    }
    if (options_.verify) verify_after(name);
    return true;
  }

  void verify_after(std::string_view name) const {
    Diagnostics faults;
    ir::verify(module_, faults);
    std::string text;
    for (const Diagnostic& fault : faults.all()) text += render(fault);
    if (faults.has_errors())
      throw InternalError(
          fmt::format("the IR is invalid after '{}', for {}:\n{}", name, target_.name, text));
  }

  void load() {
    if (options_.input.ends_with(".tir"))
      load_printed_ir();
    else
      load_python();
    if (build_.diagnostics.has_errors() || !build_.offered_entries.empty()) return;
    build_.name = choose_name(options_, build_);
    // Kernels are named after their host function, so a profiler shows the C name.
    module_.host.name = kernel_prefix(build_.name, *build_.member);
  }

  void load_python() {
    frontend::Request request = make_request(options_, target_);
    request.entry = build_.entry;
    request.takes_several_entries = takes_several_entries(options_);
    request.shares_bindings = build_.is_one_of_several;
    request.config = build_.config;
    request.defines.insert(request.defines.end(), build_.member->bindings.begin(),
                           build_.member->bindings.end());
    frontend::Result result = frontend::load(request, build_.diagnostics);
    build_.inputs = std::move(result.files);
    build_.code.request = std::move(result.request);
    build_.offered_entries = std::move(result.entries);
    build_.unused_bindings = std::move(result.unused_bindings);
    if (result.module) module_ = std::move(*result.module);
  }

  void load_printed_ir() {
    if (!options_.defines.empty() || !options_.config_file.empty() || !build_.entry.empty())
      toolkit::fail("printed IR has one entry and nothing to bind; drop -D, --config and --entry");
    build_.inputs = {options_.input};
    module_ = tir::read_module(syntax::read_source(options_.input));
    ir::verify(module_, build_.diagnostics);
  }

  // The optional passes fill shared memory before later ones have added their temporaries and
  // padding. If the kernel then does not fit, they try again with less, and at last are left out.
  bool run_passes() {
    const ir::Module source = module_;
    const Diagnostics earlier = build_.diagnostics;
    Target planned = target_;
    int64_t& room = planned.limits.max_shared_memory_per_block;
    std::string_view failed = first_failing_pass(planned, options_.optimize);
    bool optimize = options_.optimize;
    for (int64_t reserve = 1024; failed == kCheckOfSharedMemory && optimize; reserve *= 8) {
      optimize = room > 0;
      room = std::max<int64_t>(target_.limits.max_shared_memory_per_block - reserve, 0);
      module_ = source;
      build_.diagnostics = earlier;
      failed = first_failing_pass(planned, optimize);
    }
    if (failed.empty() && optimize != options_.optimize)
      build_.diagnostics.warning(source.host.location,
                                 fmt::format("this fits in the shared memory of {} only as -O0 "
                                             "compiles it, which is slow; use smaller tiles",
                                             target_.name));
    return failed.empty();
  }

  // Empty if none fails. The optional passes work for `planned`.
  std::string_view first_failing_pass(const Target& planned, bool optimize) {
    for (const passes::Pass& pass : passes::pipeline()) {
      if (pass.optional && !optimize) continue;
      const passes::PassContext context = {pass.optional ? planned : target_,
                                           build_.diagnostics,
                                           optimize,
                                           options_.auto_bind,
                                           options_.early_launch_trigger,
                                           options_.warns_of_dropped_accesses,
                                           options_.keeps_tiles,
                                           options_.batch_invariant};
      if (!transform(pass.name, [&] { pass.run(module_, context); })) return pass.name;
      if (options_.emit == Emit::Layout && pass.name == kLastPassOfLayouts) break;
    }
    return {};
  }

  // A call that Clang refuses may be dead, or be right once its operands are constants.
  void find_cuda_effects() {
    Diagnostics ignored;
    imported_ = codegen::compile_cuda_source(module_, target_, *toolkit_, ignored, build_.inputs);
    if (!imported_.empty()) codegen::record_imported_effects(module_, imported_);
  }

  void import_cuda_source() {
    if (codegen::serves_every_call(imported_, module_)) return;
    imported_ = codegen::compile_cuda_source(module_, target_, *toolkit_, build_.diagnostics, build_.inputs);
  }

  codegen::DeviceOptions device() const {
    return {options_.optimize, toolkit_->libdevice(), imported_,
            options_.line_info || options_.is_run_by_tirc};
  }

  toolkit::Assembly run_ptxas() const {
    try {
      return toolkit::assemble(*toolkit_, build_.assembled_ptx, target_, options_.line_info);
    } catch (const InternalError& error) {
      if (imported_.empty()) throw;
      throw CompileError(module_.host.location,
                         "ptxas refuses this function; check the assembly in its CUDA source",
                         {{{}, error.what()}});
    }
  }

  void assemble() {
    const std::string& ptx = build_.code.ptx;
    build_.assembled_ptx = options_.line_info ? ptx : toolkit::without_source_lines(ptx);
    toolkit::Assembly assembly = run_ptxas();
    build_.cubin = std::move(assembly.cubin);
    for (const toolkit::PtxasFinding& finding : assembly.log.findings) report(finding);
    for (const ir::DeviceFunction& kernel : module_.kernels) {
      const std::string symbol = codegen::kernel_symbol(kernel.name, target_);
      const toolkit::KernelResources& used = assembly.log.resources[symbol];
      const ir::Expr dynamic = shared_bytes(kernel);
      check_resources(kernel, used, dynamic ? ir::as_int(dynamic).value_or(0) : 0, target_);
      if (!options_.report) continue;
      build_.kernels.push_back(
          {target_.name, kernel.name, kernel.threads, dynamic, used, shared_buffers(kernel),
           with_instructions(build_.statements, build_.code.ptx, symbol), kernel.options.plan});
    }
  }

  void report(const toolkit::PtxasFinding& finding) {
    Diagnostic diagnostic = {finding.severity, module_.host.location, finding.message};
    for (const ir::DeviceFunction& kernel : module_.kernels)
      if (module_.kernels.size() == 1 ||
          codegen::kernel_symbol(kernel.name, target_) == finding.symbol)
        diagnostic.location = kernel.location;
    if (!finding.quote.empty()) diagnostic.notes.push_back({{}, "ptxas says: " + finding.quote});
    // Literal code is not meant to be fast.
    if (!options_.optimize) diagnostic.severity = Severity::Remark;
    build_.diagnostics.report(std::move(diagnostic));
  }

  ir::Expr shared_bytes(const ir::DeviceFunction& kernel) const {
    ir::Expr bytes;
    ir::visit(module_.host.body, [&](const ir::Stmt& stmt) {
      const auto* launch = stmt.as<ir::Launch>();
      if (launch && launch->kernel == kernel.name) bytes = launch->shared_bytes;
    });
    return bytes;
  }

  const Options& options_;
  const std::optional<toolkit::Toolkit>& toolkit_;
  Build& build_;
  const Target& target_ = build_.code.target;
  ir::Module& module_ = build_.code.module;
  std::string imported_;  // Bitcode.
};

}  // namespace

void lower(const Options& options, const std::optional<toolkit::Toolkit>& toolkit, Build& build) {
  Stages(options, toolkit, build).lower();
}

void generate_code(const Options& options, const std::optional<toolkit::Toolkit>& toolkit,
                   Build& build) {
  Stages(options, toolkit, build).generate_code();
}

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (std::ranges::count(names, name) == 0) names.push_back(name);
}

frontend::Request make_request(const Options& options, const Target& target) {
  return {.path = options.input,
          .include_folders = options.include_folders,
          .entry = options.entry,
          .defines = options.defines,
          .target = target};
}

void timed(std::vector<StageTime>& times, const std::string& architecture, std::string_view stage,
           FunctionRef<void()> action) {
  const double start = now();
  try {
    action();
  } catch (const InternalError& error) {
    throw InternalError(fmt::format("in stage '{}'{}: {}", stage,
                                    architecture.empty() ? "" : " for " + architecture,
                                    error.what()));
  }
  times.push_back({architecture, std::string(stage), now() - start});
}

}  // namespace tirc::compiler
