// Writes each shared buffer's place, from passes/analysis/shared_plan.h, into its allocation.
#include "passes/analysis/allocations.h"
#include "passes/analysis/shared_plan.h"
#include "passes/passes.h"

namespace tirc::passes {

void plan_shared_memory(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site&) {
    const int64_t room = context.target.limits.max_shared_memory_per_block;
    // Even -O0 reuses bytes where the kernel would not launch otherwise.
    SharedPlan plan = plan_shared(kernel, context.optimize);
    if (plan.static_bytes > room) plan = plan_shared(kernel, true);
    return edit_allocations(kernel, [&](Allocate& allocate) {
      if (allocate.storage->space == Space::Shared)
        allocate.byte_offset = plan.offsets.at(allocate.storage->id);
    });
  });
}

}  // namespace tirc::passes
