// Most tiles of causal attention lie wholly on one side of the mask, which their corners show:
//
//   for i, j in parallel(128, 128):                      if n + 127 <= m:
//       s[i, j] = x if n + j <= m + i else -inf    ->        the loop, with s[i, j] = x
//                                                        else: the loop as it was
#include <algorithm>
#include <cmath>

#include "passes/analysis/tile_corners.h"
#include "passes/analysis/uniformity.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// How much an arm looks like the filler of a mask: an infinity most, then any other constant.
int filler_rank(const Expr& arm) {
  if (const auto* number = arm.as<FloatImm>()) return std::isinf(number->value) ? 2 : 1;
  if (as_call(arm, Op::Neg) || as_call(arm, Op::Cast)) return filler_rank(arm.as<Call>()->args[0]);
  return arm.as<IntImm>() ? 1 : 0;
}

Stmt skip_masks_of(const Stmt& stmt, const Uniformity& uniformity, Site& site) {
  const Parallel& loop = *stmt.as<Parallel>();
  const IdSet own_vars = defined_vars(stmt);
  Expr unmasked = boolean(true);
  const Stmt plain = rewrite_exprs(stmt, [&](const Expr& expr) {
    const Call* choice =
        as_call(expr, Op::IfThenElse) ? expr.as<Call>() : as_call(expr, Op::Select);
    if (!choice || !expr.type().is_float() || !is_pure(choice->args[0]) || has_effect(expr))
      return expr;
    const int lead = filler_rank(choice->args[2]) - filler_rank(choice->args[1]);
    const Expr test =
        lead == 0 ? Expr() : holds_throughout(choice->args[0], lead > 0, loop, site.analyzer());
    if (!test || !uniformity.is_uniform(test) || !is_independent(test, own_vars, {})) return expr;
    unmasked = logical_and(unmasked, test);
    return choice->args[lead > 0 ? 1 : 2];
  });
  return plain.same_as(stmt) ? stmt
                             : stmt.with(If{site.analyzer().simplify(unmasked), plain, stmt});
}

}  // namespace

void skip_masks(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    const Uniformity uniformity(kernel);
    return site.rewrite_inside(kernel, [&](const Stmt& stmt, Site&) {
      const bool hot = stmt.as<Parallel>() && stmt.as<Parallel>()->layout &&
                       site.in_device_loop() && touches(stmt, Space::Fragment);
      return hot ? skip_masks_of(stmt, uniformity, site) : Stmt();
    });
  });
}

}  // namespace tirc::passes
