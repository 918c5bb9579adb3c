#include "passes/analysis/shared_budget.h"

#include "passes/analysis/shared_plan.h"
#include "passes/declarations.h"

namespace tirc::passes {
namespace {

bool is_laid_out(const Stmt& kernel) {
  return !contains(kernel, [](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    return allocate && allocate->storage->space == Space::Fragment && !allocate->layout;
  });
}

// Runs the last passes that allocate shared memory, so that their rules are written only once.
Stmt with_late_buffers(const Stmt& kernel, const Target& target) {
  Diagnostics unheard;
  const PassContext context{target, unheard};
  Module module;
  module.host.body = kernel;
  if (calls(kernel, Op::TileTensorGemm)) move_accumulators(module, context);
  if (contains_a<Scan>(kernel)) lower_scans(module, context);
  if (contains_a<Reduce>(kernel)) lower_reductions(module, context);
  return module.host.body;
}

}  // namespace

int64_t shared_bytes_needed(const Stmt& kernel, const Target& target) {
  return plan_shared(is_laid_out(kernel) ? with_late_buffers(kernel, target) : kernel, true)
      .static_bytes;
}

int64_t shared_memory_budget(const Stmt& kernel, const Target& target) {
  const int64_t most = target.limits.max_shared_memory_per_block;
  const int blocks = kernel.as<Kernel>()->options.resident_blocks;
  if (blocks == 1) return most;
  // The system takes 1 KB of each block.
  constexpr int64_t kKilobyte = 1024;
  return ((most + kKilobyte) / blocks / kKilobyte - 1) * kKilobyte;
}

bool fits_shared_memory(const Stmt& kernel, const PassContext& context) {
  return shared_bytes_needed(kernel, context.target) <=
         shared_memory_budget(kernel, context.target);
}

}  // namespace tirc::passes
