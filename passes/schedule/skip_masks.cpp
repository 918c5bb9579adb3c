#include <algorithm>
#include <cmath>

#include "passes/analysis/uniformity.h"
#include "passes/declarations.h"

namespace tirc::passes {
namespace {

// How much an arm looks like the filler of a mask: an infinity most, then any other constant.
int filler_rank(const Expr& arm) {
  if (const auto* number = arm.as<FloatImm>()) return std::isinf(number->value) ? 2 : 1;
  if (as_call(arm, Op::Neg) || as_call(arm, Op::Cast)) return filler_rank(arm.as<Call>()->args[0]);
  return arm.as<IntImm>() ? 1 : 0;
}

// A value that changes by a constant along each axis of a tile, but for wrapping.
struct Ramp {
  Shape slopes;
  Expr does_not_wrap;  // Anywhere in the tile.
};

std::optional<Ramp> find_ramp(const Expr& value, const Parallel& loop, Analyzer& analyzer) {
  const Type type = value.type();
  const std::optional<Shape> extents = as_ints(loop.extents);
  if (!extents || type.bits() < kInt32.bits()) return std::nullopt;
  constexpr int64_t kSteepest = 1 << 12;
  Ramp ramp;
  Substitution origin;
  int64_t rise = 0, fall = 0;
  for (size_t dim = 0; dim < loop.vars.size(); ++dim) {
    const Var& var = loop.vars[dim];
    const std::optional<int64_t> slope =
        as_int(analyzer.simplify(substitute(value, {{var.id(), var + 1}}) - value));
    if (!slope || *slope > kSteepest || *slope < -kSteepest) return std::nullopt;
    ramp.slopes.push_back(*slope);
    (*slope > 0 ? rise : fall) += *slope * ((*extents)[dim] - 1);
    origin[var.id()] = int32(0);
  }
  const int64_t most = type == kInt32 ? INT32_MAX : INT64_MAX;
  const Expr start = substitute(value, origin);
  ramp.does_not_wrap = logical_and(rise ? le(start, constant(type, most - rise)) : boolean(true),
                                   fall ? le(constant(type, -most - fall), start) : boolean(true));
  return ramp;
}

// A test of the tile's corners that implies `condition == wanted` in every iteration; null if none.
Expr holds_throughout(const Expr& condition, bool wanted, const Parallel& loop,
                      Analyzer& analyzer) {
  const auto* test = condition.as<Call>();
  if (!test) return {};
  if (test->op == (wanted ? Op::And : Op::Or)) {
    const Expr first = holds_throughout(test->args[0], wanted, loop, analyzer),
               second = holds_throughout(test->args[1], wanted, loop, analyzer);
    return first && second ? logical_and(first, second) : Expr();
  }
  if ((test->op != Op::Lt && test->op != Op::Le) || !test->args[0].type().is_signed()) return {};
  const std::optional<Ramp> left = find_ramp(test->args[0], loop, analyzer),
                            right = find_ramp(test->args[1], loop, analyzer);
  if (!left || !right) return {};
  Substitution worst;
  for (size_t dim = 0; dim < loop.vars.size(); ++dim)
    worst[loop.vars[dim].id()] =
        (left->slopes[dim] > right->slopes[dim]) == wanted ? loop.extents[dim] - 1 : int32(0);
  const Expr corner = substitute(condition, worst);
  return logical_and(logical_and(left->does_not_wrap, right->does_not_wrap),
                     wanted ? corner : logical_not(corner));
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
