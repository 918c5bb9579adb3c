// The two steps that remove blocks: T.init becomes a test of the reduction axes, and later each
// block becomes its body.
//
//   with block("B", reduced=[k]):       if k == 0:
//       if reduction_start():      ->       B[i] = 0
//           B[i] = 0                    B[i] = B[i] + A[i, k]
//       B[i] = B[i] + A[i, k]
#include "passes/analysis/accesses.h"
#include "passes/passes.h"

namespace tirc::passes {

void lower_init_blocks(Module& module, const PassContext& /*context*/) {
  if (!contains_a<Block>(module.host.body)) return;
  module.host.body = rewrite(module.host.body, [](const Stmt& stmt) {
    const auto* block = stmt.as<Block>();
    if (!block) return stmt;
    Expr starts = boolean(true);
    for (const Expr& axis : block->reduced) starts = logical_and(starts, eq(axis, 0));
    return rewrite_exprs(
        stmt, [&](const Expr& expr) { return as_call(expr, Op::ReductionStart) ? starts : expr; });
  });
}

void lower_opaque_blocks(Module& module, const PassContext& /*context*/) {
  if (!contains_a<Block>(module.host.body)) return;
  module.host.body = rewrite(module.host.body, [](const Stmt& stmt) {
    return stmt.as<Block>() ? stmt.as<Block>()->body : stmt;
  });
}

}  // namespace tirc::passes
