// A block of 128 threads can use only half of a multiprocessor's registers. Where its fragments
// would spill, or leave no room for a second block, twice the threads share them instead:
//
//   with T.Kernel(..., threads=128):          ->      threads=256
//       scores, out = two fragments of 128 x 128      # 256 registers each, and now 128.
//
// The program must be unable to tell how many threads it has.
#include <algorithm>

#include "passes/analysis/effects.h"
#include "passes/analysis/liveness.h"
#include "passes/analysis/scheduling.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// Of fragments. With more, two blocks of one warpgroup and their producers cannot be resident.
constexpr int64_t kMostRegisters = 192;
constexpr int64_t kSpillingRegisters = 240;
constexpr int64_t kRowsPerWarpgroup = 64;

// Whether a thread could learn which elements are its own, or act once for itself.
bool depends_on_threads(const Stmt& stmt, bool in_parallel, const Function& function) {
  const auto* allocate = stmt.as<Allocate>();
  if (stmt.as<ThreadSet>() || is_thread_local(stmt) ||
      (allocate && allocate->storage->space == Space::Fragment && allocate->layout) ||
      (stmt.as<Parallel>() && stmt.as<Parallel>()->layout) ||
      (stmt.as<Copy>() && stmt.as<Copy>()->layout))
    return true;
  if (!stmt.as<Seq>()) {
    const Effects effects = own_effects_of(stmt, function);
    // What a thread leaves in a local within a parallel loop depends on its share of the loop.
    const auto is_told = [&](const auto& written) {
      return (written.second->space == Space::Local) == in_parallel;
    };
    if (effects.opaque || effects.observable ||
        (!is_collective(stmt) && std::ranges::any_of(effects.writes, is_told)))
      return true;
  }
  bool depends = false;
  for_each_body(stmt, [&](const Stmt& body) {
    depends = depends || depends_on_threads(body, in_parallel || stmt.as<Parallel>(), function);
  });
  return depends;
}

// Whether two warpgroups can each take whole wgmma tiles. Unless those are whole rows, an operand in
// registers must pass through shared memory, which only a spill is worse than.
bool can_divide_gemms(const Stmt& kernel, bool would_spill) {
  const bool is_chained = !would_spill && contains(kernel, [](const Stmt& stmt) {
    return stmt.as<Gemm>() && stmt.as<Gemm>()->a.view.space() == Space::Fragment;
  });
  return !contains(kernel, [&](const Stmt& stmt) {
    const auto* gemm = stmt.as<Gemm>();
    const std::optional<Shape> shape = gemm ? as_ints(gemm->c.extents) : std::nullopt;
    if (!shape) return gemm != nullptr;
    const int64_t rows = shape->end()[-2];
    return rows % (2 * kRowsPerWarpgroup) != 0 &&
           (is_chained || rows % kRowsPerWarpgroup != 0 || shape->back() % kRowsPerWarpgroup != 0);
  });
}

}  // namespace

void add_warpgroups(Module& module, const PassContext& context) {
  if (!context.target.has(Feature::Wgmma) || getenv("TIRC_NO_ADD") ||
      context.target.limits.max_threads_per_block < 2 * kWarpgroupSize)
    return;
  Site::rewrite_kernels(module, [&](const Stmt& stmt, Site& site) {
    Kernel kernel = *stmt.as<Kernel>();
    if (kernel.threads[0] != kWarpgroupSize || !contains_a<Gemm>(stmt)) return stmt;
    const int64_t registers = peak_fragment_bytes(stmt) / 4 / kWarpgroupSize;
    if (registers <= kMostRegisters ||
        kernel.options.min_blocks_per_sm > 1 || is_scheduled_by_hand(stmt) ||
        may_wait_for_blocks(stmt, site.function()) || !can_divide_gemms(stmt, registers > kSpillingRegisters))
      return stmt;
    const auto names_thread = [&](const Expr& expr) {
      const auto* called = expr.as<Call>();
      return equal(expr, kernel.thread_vars[0]) ||
             (called && info(called->op).traits.varying && !info(called->op).traits.atomic);
    };
    if (contains_expr(kernel.body, names_thread) ||
        depends_on_threads(kernel.body, false, site.function())) {
      context.diagnostics.remark(stmt.location(),
                                 "256 threads would share the fragments better, but the kernel "
                                 "depends on its number of threads");
      return stmt;
    }
    kernel.threads = {2 * kWarpgroupSize};
    kernel.options.plan.emplace_back("threads: 256 in place of 128, to share the fragments");
    return stmt.with(kernel);
  });
}

}  // namespace tirc::passes
