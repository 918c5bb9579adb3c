#include <algorithm>

#include "passes/analysis/shared_plan.h"
#include "passes/declarations.h"

namespace tirc::passes {

void check_launch(Module& module, const PassContext& context) {
  constexpr int64_t kLargestGrid[] = {2147483647, 65535, 65535};
  visit(module.host.body, [&](const Stmt& stmt) {
    const auto* kernel = stmt.as<Kernel>();
    if (!kernel) return;
    const int64_t threads = element_count(kernel->threads);
    const int64_t limit = context.target.limits.max_threads_per_block;
    if (threads < 1 || threads > limit)
      context.diagnostics.error(
          stmt.location(),
          fmt::format("a block of {} threads cannot be launched; {} allows 1 to {}", threads,
                      context.target.name, limit));
    for (size_t axis = 0; axis < kernel->grid.size(); ++axis)
      if (as_int(kernel->grid[axis]).value_or(0) > kLargestGrid[axis])
        context.diagnostics.error(
            stmt.location(),
            fmt::format("the grid has {} blocks along {}; the limit is {}",
                        *as_int(kernel->grid[axis]), "xyz"[axis], kLargestGrid[axis]));
  });
}

void check_shared_memory(Module& module, const PassContext& context) {
  visit(module.host.body, [&](const Stmt& kernel) {
    if (!kernel.as<Kernel>()) return;
    int64_t needed = 0;
    std::vector<Note> notes;
    visit(kernel, [&](const Stmt& stmt) {
      const auto* allocate = stmt.as<Allocate>();
      if (!allocate || !as_int(allocate->byte_offset) || !as_int(allocated_bytes(*allocate)))
        return;
      const int64_t bytes = *as_int(allocated_bytes(*allocate));
      needed = std::max(needed, *as_int(allocate->byte_offset) + bytes);
      notes.push_back(
          {stmt.location(), fmt::format("'{}' takes {} bytes", allocate->storage->name, bytes)});
    });
    const int64_t limit = context.target.limits.max_shared_memory_per_block;
    if (needed <= limit) return;
    context.diagnostics.report(
        {Severity::Error, kernel.location(),
         fmt::format("the kernel needs {} bytes of shared memory, and max_shared_memory_per_block "
                     "is {} on {}; use smaller tiles",
                     needed, limit, context.target.name),
         notes});
  });
}

}  // namespace tirc::passes
