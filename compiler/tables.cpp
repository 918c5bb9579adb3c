#include "compiler/tables.h"

#include "ir/occupancy.h"
#include "ir/printer.h"

namespace tirc::compiler {
namespace {

std::string shared_memory_text(const KernelReport& kernel) {
  const int64_t fixed = kernel.resources.static_shared_bytes;
  const std::optional<int64_t> dynamic = kernel.shared_bytes ? ir::as_int(kernel.shared_bytes) : 0;
  if (dynamic) return std::to_string(fixed + *dynamic);
  return ir::to_string(kernel.shared_bytes) + (fixed > 0 ? fmt::format(" + {}", fixed) : "");
}

std::string buffer_rows(const KernelReport& kernel) {
  std::string text;
  for (const SharedBuffer& buffer : kernel.buffers)
    text += fmt::format("    {:24} {:>6} bytes at {}\n", buffer.name, ir::to_string(buffer.bytes),
                        ir::to_string(buffer.offset));
  return text;
}

std::string occupancy_text(const KernelReport& kernel) {
  const std::optional<int64_t> dynamic = kernel.shared_bytes ? ir::as_int(kernel.shared_bytes) : 0;
  const Occupancy held = find_occupancy(find_target(kernel.architecture).value(), kernel.threads,
                                        kernel.resources.registers,
                                        kernel.resources.static_shared_bytes + dynamic.value_or(0));
  return fmt::format("{}{} block{} per multiprocessor, {} of {} warps; limited by {}",
                     dynamic ? "" : "at most ", held.blocks, held.blocks == 1 ? "" : "s",
                     held.warps, held.most_warps, held.limits);
}

std::string plan_rows(const KernelReport& kernel) {
  std::string text;
  for (const std::string& line : kernel.plan)
    text += fmt::format("  {:15}{}\n", text.empty() ? "plan" : "", line);
  return text;
}

std::string statement_rows(const KernelReport& kernel) {
  std::string text;
  for (const auto& [location, statement, instructions] : kernel.statements) {
    text += fmt::format("  {}:{}: {}\n", location.file->path, location.line, statement);
    for (const std::string& instruction : instructions) text += "    " + instruction + "\n";
    if (instructions.empty()) text += "    in registers\n";
  }
  return text;
}

}  // namespace

std::string resource_table(const Compilation& compilation) {
  std::string text;
  for (const std::string& line : compilation.configurations) text += line + "\n";
  for (const KernelReport& kernel : compilation.kernels) {
    const toolkit::KernelResources& used = kernel.resources;
    text += fmt::format(
        "kernel {} for {}\n"
        "  threads        {}\n"
        "  registers      {} per thread\n"
        "  spills         {} bytes stored, {} bytes loaded\n"
        "  stack          {} bytes per thread\n"
        "  shared memory  {} bytes\n{}"
        "  barriers       {}\n"
        "  occupancy      {}\n{}{}",
        kernel.name, kernel.architecture, kernel.threads, used.registers, used.spill_store_bytes,
        used.spill_load_bytes, used.stack_bytes, shared_memory_text(kernel), buffer_rows(kernel),
        used.barriers, occupancy_text(kernel), plan_rows(kernel), statement_rows(kernel));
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
