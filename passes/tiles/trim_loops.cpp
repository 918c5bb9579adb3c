// Authors give a loop a constant bound and test the real one inside it. The loop ends where the
// test starts to fail:
//
//   for i in range(640):
//       if first + i < end: ...       ->      for i in range(min(end - first, 640)): ...
#include <algorithm>

#include "passes/analysis/accesses.h"
#include "passes/analysis/injectivity.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

// A shorter loop is better unrolled.
constexpr int64_t kShortestTrimmed = 32;

Stmt trim(const Stmt& stmt, Analyzer& analyzer) {
  For loop = *stmt.as<For>();
  const Interval count = analyzer.bounds(loop.extent);
  const auto* branch = loop.body.as<If>();
  // The lanes of a warp must still reach a shuffle or a barrier together.
  if (loop.loop_kind != ForKind::Serial || loop.var.type() != kInt32 ||
      count.max < kShortestTrimmed || !branch || branch->else_body || !is_pure(branch->condition) ||
      has_effect(loop.extent) || has_ordered_effect(stmt) ||
      any_access(
          stmt,
          [&](const Access& access) {
            return access.view.space() == Space::Local && any_uses(access.indices, loop.var);
          }))
    return {};
  for (const Expr& part : conjuncts(branch->condition)) {
    const Call* test = as_call(part, Op::Lt) ? part.as<Call>() : as_call(part, Op::Le);
    if (!test || test->args[0].type() != kInt32 || uses(test->args[1], loop.var) ||
        slope(test->args[0], loop.var, analyzer) != 1)
      continue;
    // The left side must not wrap round, and pass the test again.
    const Expr first = analyzer.simplify(substitute(test->args[0], {{loop.var.id(), int32(0)}}));
    if (analyzer.bounds(first).max + count.max - 1 > INT32_MAX) continue;
    const Expr passing =
        cast(kInt64, test->args[1]) - cast(kInt64, first) + (test->op == Op::Le ? 1 : 0);
    loop.extent = cast(kInt32, minimum(maximum(passing, 0), cast(kInt64, loop.extent)));
    return stmt.with(loop);
  }
  return {};
}

}  // namespace

void trim_loops(Module& module, const PassContext& /*context*/) {
  Site::rewrite_device_code(module, [](const Stmt& stmt, Site& site) {
    return stmt.as<For>() ? trim(stmt, site.analyzer()) : Stmt();
  });
}

}  // namespace tirc::passes
