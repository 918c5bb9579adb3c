// Makes room for fragments that would not fit in registers.
//
// A block of 128 threads can use only half of a multiprocessor's registers. If the program cannot
// tell how many threads it has, twice as many share the fragments:
//
//   with T.Kernel(..., threads=128):          ->      threads=256
//       scores, out = two fragments of 128 x 128      # 256 registers each, and now 128.
//
// A block of 512 spends too many registers on each thread's addresses and counters, and likewise
// does better with 256.
#include <algorithm>

#include "passes/analysis/effects.h"
#include "passes/analysis/matrix_operand.h"
#include "passes/analysis/scheduling.h"
#include "passes/passes.h"
#include "passes/schedule/register_split.h"

namespace tirc::passes {
namespace {

// Of fragments. With more, two blocks of one warpgroup and their producers cannot be resident.
constexpr int64_t kMostRegisters = 192;
constexpr int64_t kPackingRegisters = 4;  // For one instruction.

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

bool has_operand_in_registers(const Stmt& kernel) {
  return contains(kernel, [](const Stmt& stmt) {
    return stmt.as<Gemm>() && stmt.as<Gemm>()->a.view.space() == Space::Fragment;
  });
}

// Whether two warpgroups can each take whole wgmma tiles. Unless those are whole rows, an operand
// in registers must pass through shared memory, which only a spill is worse than.
bool can_divide_gemms(const Stmt& kernel, bool spills) {
  const int64_t fewest_columns = spills ? 32 : 64;
  const bool is_chained = !spills && has_operand_in_registers(kernel);
  return !contains(kernel, [&](const Stmt& stmt) {
    const auto* gemm = stmt.as<Gemm>();
    const std::optional<Shape> shape = gemm ? as_ints(gemm->c.extents) : std::nullopt;
    if (!shape) return gemm != nullptr;
    const int64_t rows = shape->end()[-2];
    return rows % (2 * kWarpgroupRows) != 0 &&
           (is_chained || rows % kWarpgroupRows != 0 || shape->back() % fewest_columns != 0);
  });
}

Stmt with_two_warpgroups(const Stmt& stmt, const Function& function, const PassContext& context) {
  Kernel kernel = *stmt.as<Kernel>();
  const int64_t threads = kernel.threads[0];
  kernel.threads = {2 * kWarpgroupSize};
  // An operand is packed while the values that it comes from are still live.
  const int64_t packing = has_operand_in_registers(stmt) ? kPackingRegisters : 0;
  const bool gains =
      threads == kWarpgroupSize
          ? fragment_registers(stmt) + packing > kMostRegisters
          : would_spill(stmt, context.target) && !would_spill(stmt.with(kernel), context.target);
  if (!gains || context.target.limits.max_threads_per_block < 2 * kWarpgroupSize ||
      kernel.options.min_blocks_per_sm > 1 || may_wait_for_blocks(stmt, function) ||
      !can_divide_gemms(stmt, threads == kWarpgroupSize && would_spill(stmt, context.target)))
    return stmt;
  const auto names_thread = [&](const Expr& expr) {
    const auto* called = expr.as<Call>();
    return equal(expr, kernel.thread_vars[0]) ||
           (called && info(called->op).traits.varying && !info(called->op).traits.atomic);
  };
  if (contains_expr(kernel.body, names_thread) ||
      depends_on_threads(kernel.body, false, function)) {
    context.diagnostics.remark(stmt.location(),
                               "256 threads would share the fragments better, but the kernel "
                               "depends on its number of threads");
    return stmt;
  }
  kernel.options.plan.push_back(
      fmt::format("threads: 256 in place of {}, to fit the fragments", threads));
  return stmt.with(kernel);
}

}  // namespace

void fit_registers(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    if (!context.target.has(Feature::Wgmma) || !contains_a<Gemm>(kernel) ||
        kernel.as<Kernel>()->threads[0] % kWarpgroupSize != 0 || is_scheduled_by_hand(kernel))
      return kernel;
    return with_two_warpgroups(kernel, site.function(), context);
  });
}

}  // namespace tirc::passes
