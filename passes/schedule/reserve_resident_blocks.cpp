// Decides how many blocks must still fit on a multiprocessor once the kernel is scheduled.
//
// Deeper rings, staging buffers and a producer warp all make a block larger. Where blocks wait for
// each other, that can leave part of the grid unstarted for ever: 528 blocks that meet at a
// hand-written barrier need four on each of 132 multiprocessors.
#include <algorithm>

#include "ir/occupancy.h"
#include "passes/analysis/allocations.h"
#include "passes/analysis/effects.h"
#include "passes/analysis/shared_budget.h"
#include "passes/analysis/shared_plan.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// With every tile that a pipelined loop fills from a tensor as deep as the author asked.
int64_t bytes_with_authors_stages(const Stmt& kernel, const Function& function) {
  std::map<uint64_t, int> stages;
  visit(kernel, [&](const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    if (!loop || loop->stages < 2) return;
    for (const Stmt& each : statements(loop->body))
      if (const Effects effects = effects_of(each, function); effects.touches(Space::Global))
        for (const auto& [id, storage] : effects.writes) stages[id] = loop->stages;
  });
  const Stmt staged = edit_allocations(kernel, [&](Allocate& allocate) {
    if (stages.contains(allocate.storage->id)) allocate.versions = stages[allocate.storage->id];
  });
  return plan_shared(staged, true).static_bytes;
}

// No thread can do with fewer.
int fewest_registers(const Stmt& kernel) {
  constexpr int kAddressesAndCounters = 24;
  int64_t largest = 0;
  visit(kernel, [&](const Stmt& stmt) {
    const auto* gemm = stmt.as<Gemm>();
    if (gemm && gemm->c.view.space() == Space::Fragment)
      largest = std::max(largest, element_count(as_ints(gemm->c.extents).value_or(Shape())));
  });
  return kAddressesAndCounters + largest / element_count(kernel.as<Kernel>()->threads);
}

// On each multiprocessor, for the whole grid to be resident. Null if the grid is dynamic.
std::optional<int64_t> blocks_for_whole_grid(const Kernel& kernel, const Target& target) {
  const std::optional<Shape> grid = as_ints(kernel.grid);
  if (!grid) return std::nullopt;
  return (element_count(*grid) + target.limits.num_sms - 1) / target.limits.num_sms;
}

}  // namespace

void reserve_resident_blocks(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& stmt, Site& site) {
    Kernel kernel = *stmt.as<Kernel>();
    KernelOptions& options = kernel.options;
    const bool waits = may_wait_for_blocks(stmt, site.function());
    if (!waits && options.min_blocks_per_sm < 2) return stmt;
    const auto fitting = [&](int64_t shared_bytes) {
      return static_cast<int>(find_occupancy(context.target, element_count(kernel.threads),
                                             fewest_registers(stmt), shared_bytes)
                                  .blocks);
    };
    const int as_written = fitting(bytes_with_authors_stages(stmt, site.function()));
    const int at_most = fitting(shared_bytes_needed(stmt, context.target));
    const std::optional<int64_t> needed = blocks_for_whole_grid(kernel, context.target);
    int blocks = std::min(options.min_blocks_per_sm, waits ? at_most : as_written);
    if (waits && needed && *needed <= at_most) {
      blocks = std::max<int>(blocks, *needed);
      // Registers must not be what keeps a block out either.
      if (blocks > 1) options.min_blocks_per_sm = std::max(options.min_blocks_per_sm, blocks);
    } else if (waits) {
      blocks = std::max(blocks, as_written);
    }
    options.resident_blocks = std::max(blocks, 1);
    return stmt.with(kernel);
  });
}

}  // namespace tirc::passes
