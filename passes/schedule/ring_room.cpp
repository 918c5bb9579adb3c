#include "passes/schedule/ring_room.h"

#include <algorithm>

#include "passes/analysis/allocations.h"
#include "passes/analysis/effects.h"
#include "passes/analysis/scheduling.h"
#include "passes/analysis/shared_budget.h"
#include "passes/analysis/shared_plan.h"
#include "passes/analysis/tile_fills.h"

namespace tirc::passes {
namespace {

int64_t second_stage_bytes(const Stmt& stmt, bool in_loop) {
  if (const Storage tile = in_loop ? loaded_shared_tile(stmt) : nullptr) return tile_bytes(tile);
  const bool repeats = in_loop || (is_sequential_loop(stmt) && contains_a<Gemm>(stmt));
  int64_t bytes = 0;
  for_each_body(stmt, [&](const Stmt& body) { bytes += second_stage_bytes(body, repeats); });
  return bytes;
}

}  // namespace

int64_t double_buffered_bytes(const Stmt& kernel) {
  return plan_shared(kernel, false).static_bytes + second_stage_bytes(kernel, false);
}

bool may_take_shared_memory(const Stmt& kernel, Site& site, const Target& target) {
  return !may_wait_for_blocks(kernel, site.function()) ||
         site.analyzer().can_prove(is_one_wave(*kernel.as<Kernel>(), target));
}

int64_t most_shared_bytes(const Stmt& kernel, int64_t bytes, Site& site, const Target& target) {
  // For barriers and reductions, and what the system takes of each block.
  constexpr int64_t kKeptFree = 2048;
  const Kernel& fields = *kernel.as<Kernel>();
  const int64_t budget = shared_memory_budget(kernel, target);
  const auto share = [&](int blocks) { return budget / blocks - kKeptFree; };
  const bool has_second_block = fields.threads[0] <= kWarpgroupSize && bytes <= share(2) &&
                                !site.analyzer().can_prove(is_one_wave(fields, target));
  return share(std::max(fields.options.min_blocks_per_sm, has_second_block ? 2 : 1));
}

}  // namespace tirc::passes
