#include <algorithm>

#include "passes/analysis/scheduling.h"
#include "passes/analysis/tile_fills.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

constexpr int kStages = 3;

// Such a loop has nothing else to do while it waits for memory.
bool only_fetches_and_multiplies(const For& loop) {
  const Stmts stmts = statements(loop.body);
  const auto fetches = [](const Stmt& stmt) { return loaded_shared_tile(stmt) != nullptr; };
  const auto multiplies = [](const Stmt& stmt) { return stmt.as<Gemm>() != nullptr; };
  return std::ranges::any_of(stmts, fetches) && std::ranges::any_of(stmts, multiplies) &&
         std::ranges::all_of(stmts, [&](const Stmt& stmt) {
           return fetches(stmt) || multiplies(stmt) || stmt.as<Let>() || stmt.as<Allocate>();
         });
}

Stmt with_stages(const Stmt& stmt) {
  const auto* loop = stmt.as<For>();
  if (loop && loop->stages == 0 && getenv("TIRC_ALL_STAGES") && loop->loop_kind == ForKind::Serial &&
      as_int(loop->extent).value_or(2) > 1 && contains_a<Gemm>(stmt)) {
    For staged = *loop;
    staged.stages = 2;
    return stmt.with(staged);
  }
  if (!loop || loop->stages > 0 || loop->loop_kind != ForKind::Serial ||
      as_int(loop->extent).value_or(kStages + 1) <= kStages || !only_fetches_and_multiplies(*loop))
    return stmt;
  For staged = *loop;
  staged.stages = kStages;
  return stmt.with(staged);
}

}  // namespace

void request_stages(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site&) {
    if (is_scheduled_by_hand(kernel)) return kernel;
    return rewrite(kernel, [](const Stmt& stmt) { return with_stages(stmt); });
  });
}

}  // namespace tirc::passes
