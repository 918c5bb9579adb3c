#include "compiler/kernel_limits.h"

namespace tirc::compiler {
namespace {

constexpr int64_t kMostParameterBytes = 32764;
constexpr int64_t kAddressBytes = 8;
constexpr int64_t kTensorMapBytes = 128, kTensorMapAlignment = 64;

// Where `parameter` ends, if those before it end at `offset`.
int64_t end_of(const ir::Parameter& parameter, int64_t offset) {
  const auto place = [&](int64_t bytes, int64_t alignment) {
    return (offset + alignment - 1) / alignment * alignment + bytes;
  };
  if (parameter.tensor) return place(kAddressBytes, kAddressBytes);
  const ir::Type type = parameter.scalar.type();
  if (type == ir::kTensorMap) return place(kTensorMapBytes, kTensorMapAlignment);
  return place(type.bytes(), type.bytes());
}

}  // namespace

void check_parameter_bytes(const ir::DeviceFunction& kernel) {
  int64_t bytes = 0;
  for (const ir::Parameter& parameter : kernel.parameters) bytes = end_of(parameter, bytes);
  if (bytes <= kMostParameterBytes) return;
  throw CompileError(kernel.location,
                     fmt::format("the kernel's tensors, scalars and tensor maps take {} bytes of "
                                 "parameters, but the limit is {}; split the kernel",
                                 bytes, kMostParameterBytes));
}

void check_resources(const ir::DeviceFunction& kernel, const toolkit::KernelResources& used,
                     int64_t dynamic_shared_bytes, const Target& target) {
  const Limits& limits = target.limits;
  const auto check_registers = [&](const char* unit, int64_t count, int64_t limit) {
    if (count > limit)
      throw CompileError(
          kernel.location,
          fmt::format("each {0} needs {1} registers, and max_registers_per_{0} is {2} on {3}", unit,
                      count, limit, target.name));
  };
  check_registers("thread", used.registers, limits.max_registers_per_thread);
  check_registers("block", used.registers * kernel.threads, limits.max_registers_per_block);

  // tirc's own buffers are all dynamic, and the passes have checked those.
  const int64_t shared_bytes = used.static_shared_bytes + dynamic_shared_bytes;
  if (used.static_shared_bytes > 0 && shared_bytes > limits.max_shared_memory_per_block)
    throw CompileError(kernel.location,
                       fmt::format("the kernel needs {} bytes of shared memory, {} of them in its "
                                   "CUDA source, and max_shared_memory_per_block is {} on {}",
                                   shared_bytes, used.static_shared_bytes,
                                   limits.max_shared_memory_per_block, target.name));
}

}  // namespace tirc::compiler
