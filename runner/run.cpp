#include "runner/run.h"

#include <cstdio>

#include "codegen/toolkit/files.h"
#include "compiler/outputs.h"
#include "runner/gpu.h"
#include "runner/npy.h"
#include "runner/simulation.h"

namespace tirc::runner {
namespace {

std::vector<Target> all_targets() {
  std::vector<Target> targets;
  for (const std::string& name : target_names()) targets.push_back(find_target(name).value());
  return targets;
}

std::optional<Target> best_for(const Gpu& gpu, std::vector<Target> targets) {
  std::erase_if(targets,
                [&](const Target& target) { return !compiler::runs_on(target, gpu.capability); });
  if (targets.empty()) return std::nullopt;
  Target best = compiler::newest(targets);
  int64_t& shared_bytes = best.limits.max_shared_memory_per_block;
  shared_bytes = std::min(shared_bytes, gpu.shared_bytes_per_block);
  return best;
}

void write_results(const Arguments& arguments, const std::vector<std::string>& sources) {
  std::vector<compiler::OutputFile> files;
  for (const Tensor& tensor : arguments.tensors)
    for (const std::string& path : tensor.output_files)
      files.push_back({path, format_npy(to_array(tensor))});
  compiler::write_outputs(files, sources);
}

bool print_reports(const std::vector<simulator::Report>& reports) {
  bool passed = true;
  for (const simulator::Report& report : reports) {
    fmt::print(stderr, "{}\n", report.text);
    passed &= !report.is_error;
  }
  return passed;
}

void run_on_gpu(const Library& library, Arguments& arguments, bool bench) {
  const std::unique_ptr<GpuArguments> device = GpuArguments::create(arguments, Cache::Warm);
  device->run(library);
  for (Tensor& tensor : arguments.tensors)
    if (!tensor.output_files.empty()) tensor.bytes = device->download(tensor);
  if (bench) fmt::print("median time: {:.2f} us\n", device->median_seconds(library, {}) * 1e6);
}

}  // namespace

Placement choose_placement(const RunOptions& options, const std::vector<Target>& architectures) {
  if (options.device != DeviceChoice::Simulator) {
    std::string why_not;
    if (const std::optional<Gpu> gpu = find_gpu(why_not)) {
      if (auto target = best_for(*gpu, architectures.empty() ? all_targets() : architectures))
        return {gpu->name, std::move(*target)};
      why_not = fmt::format("the {} is sm_{}, and runs none of these architectures", gpu->name,
                            gpu->capability);
    }
    if (options.bench) toolkit::fail("--bench needs a GPU: " + why_not);
    if (options.device == DeviceChoice::Gpu)
      toolkit::fail(fmt::format("cannot run on a GPU: {}; --device sim needs none", why_not));
  }
  return {"",
          compiler::newest(architectures.empty() ? compiler::default_targets() : architectures)};
}

bool run(const compiler::Compilation& compiled, const Placement& placement,
         const RunOptions& options) {
  Arguments arguments =
      prepare_arguments(compiled.parameters, options.inputs, options.outputs, options.seed);
  const Library library(SharedObject(compiled.artifact), compiled.name);
  fmt::print(stderr, "tirc: running {} code {}\n", placement.target.name,
             placement.gpu.empty() ? "in the simulator" : "on the GPU, " + placement.gpu);
  if (placement.gpu.empty()) {
    const simulator::Options settings = {.architecture = placement.target.name,
                                         .seed = options.seed,
                                         .races_are_warnings = options.races_are_warnings};
    if (!print_reports(run_in_simulator(library, arguments, settings))) return false;
  } else {
    run_on_gpu(library, arguments, options.bench);
  }
  write_results(arguments, compiled.inputs);
  return true;
}

}  // namespace tirc::runner
