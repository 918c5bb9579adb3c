#include <algorithm>

#include "passes/analysis/fetches.h"
#include "passes/analysis/liveness.h"
#include "passes/analysis/scheduling.h"
#include "passes/analysis/tile_fills.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

constexpr int kStages = 3;

bool fetches(const Stmt& stmt) { return loaded_shared_tile(stmt) != nullptr; }
bool multiplies(const Stmt& stmt) { return stmt.as<Gemm>() != nullptr; }

// Such a loop has nothing else to do while it waits for memory.
bool only_fetches_and_multiplies(const For& loop) {
  const Stmts stmts = statements(loop.body);
  return std::ranges::any_of(stmts, fetches) && std::ranges::any_of(stmts, multiplies) &&
         std::ranges::all_of(stmts, [&](const Stmt& stmt) {
           return fetches(stmt) || multiplies(stmt) || stmt.as<Let>() || stmt.as<Allocate>();
         });
}

// With wgmma, a producer also pays where there is arithmetic between the GEMMs. But small blocks
// hide each other's loads, and the largest need the registers that it would take.
bool gains_from_producer(const Stmt& kernel, const Target& target) {
  constexpr int64_t kLeastFragmentBytes = int64_t{64} * 1024,
                    kMostFragmentBytes = int64_t{200} * 1024;
  const int64_t bytes = peak_fragment_bytes(kernel);
  return target.has(Feature::Wgmma) && kernel.as<Kernel>()->threads[0] % kWarpgroupSize == 0 &&
         bytes >= kLeastFragmentBytes && bytes <= kMostFragmentBytes;
}

Stmt with_stages(const Stmt& stmt, bool allows_arithmetic) {
  const auto* loop = stmt.as<For>();
  if (!loop || loop->stages > 0 || loop->loop_kind != ForKind::Serial ||
      as_int(loop->extent).value_or(kStages + 1) <= kStages)
    return stmt;
  For staged = *loop;
  const Stmts stmts = statements(loop->body);
  if (only_fetches_and_multiplies(*loop))
    staged.stages = kStages;
  else if (allows_arithmetic && std::ranges::any_of(stmts, fetches) &&
           std::ranges::any_of(stmts, multiplies) &&
           !contains(loop->body, [](const Stmt& each) { return requested_stages(each) > 0; }))
    staged.stages = 2;
  return staged.stages > 0 ? stmt.with(staged) : stmt;
}

}  // namespace

void request_stages(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site&) {
    if (is_scheduled_by_hand(kernel)) return kernel;
    const bool allows_arithmetic =
        contains_a<Gemm>(kernel) && gains_from_producer(kernel, context.target);
    return rewrite(kernel, [&](const Stmt& stmt) { return with_stages(stmt, allows_arithmetic); });
  });
}

}  // namespace tirc::passes
