#include "compiler/tables.h"

#include "ir/printer.h"

namespace tirc::compiler {
namespace {

std::string shared_memory_text(const KernelReport& kernel) {
  const int64_t fixed = kernel.resources.static_shared_bytes;
  const std::optional<int64_t> dynamic = kernel.shared_bytes ? ir::as_int(kernel.shared_bytes) : 0;
  if (dynamic) return std::to_string(fixed + *dynamic);
  return ir::to_string(kernel.shared_bytes) + (fixed > 0 ? fmt::format(" + {}", fixed) : "");
}

}  // namespace

std::string resource_table(const Compilation& compilation) {
  std::string text;
  for (const KernelReport& kernel : compilation.kernels) {
    const toolkit::KernelResources& used = kernel.resources;
    text += fmt::format(
        "kernel {} for {}\n"
        "  threads        {}\n"
        "  registers      {} per thread\n"
        "  spills         {} bytes stored, {} bytes loaded\n"
        "  stack          {} bytes per thread\n"
        "  shared memory  {} bytes\n"
        "  barriers       {}\n",
        kernel.name, kernel.architecture, kernel.threads, used.registers, used.spill_store_bytes,
        used.spill_load_bytes, used.stack_bytes, shared_memory_text(kernel), used.barriers);
  }
  return text;
}

std::string time_table(const Compilation& compilation) {
  std::string text;
  for (const StageTime& time : compilation.times)
    text += fmt::format("{:9.2f} ms  {:8} {}\n", time.seconds * 1e3,
                        time.architecture.empty() ? "all" : time.architecture, time.stage);
  return text;
}

}  // namespace tirc::compiler
