// Lets ptxas use every register where that costs no resident block.
//
// All shared memory is dynamic, so ptxas takes a kernel to have none, and saves registers to fit
// many blocks on an SM. With 48 KB for 64 threads only four blocks fit, whatever their registers.
// Yet ptxas held such a kernel to 48 registers, and waited for each load in turn; told that one
// block is enough, it takes 255 and issues 64 loads at once.
#include <algorithm>

#include "ir/occupancy.h"
#include "ir/visitor.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

using namespace ir;

bool registers_are_free(const Target& target, int threads, int64_t shared_bytes) {
  const auto blocks = [&](int registers) {
    return find_occupancy(target, threads, registers, shared_bytes).blocks;
  };
  // One block always fits, since ptxas knows its size.
  return blocks(1) <= std::max<int64_t>(blocks(target.limits.max_registers_per_thread), 1);
}

}  // namespace

void allow_registers(Module& module, const PassContext& context) {
  visit(module.host.body, [&](const Stmt& stmt) {
    const auto* launch = stmt.as<Launch>();
    const int64_t bytes = launch ? as_int(launch->shared_bytes).value_or(0) : 0;
    if (bytes == 0) return;
    for (DeviceFunction& kernel : module.kernels)
      if (kernel.name == launch->kernel && kernel.options.min_blocks_per_sm == 0 &&
          registers_are_free(context.target, kernel.threads, bytes))
        kernel.options.min_blocks_per_sm = 1;
  });
}

}  // namespace tirc::passes
