#include "passes/analysis/tile_corners.h"

#include <algorithm>

namespace tirc::passes {
namespace {

// A value that changes by a constant along each axis of a tile, but for wrapping.
struct Ramp {
  Shape slopes;
  Expr does_not_wrap;  // Anywhere in the tile.
};

Expr parts_do_not_wrap(const Expr& value, const Parallel& loop, Analyzer& analyzer);

std::optional<Ramp> find_ramp(const Expr& value, const Parallel& loop, Analyzer& analyzer) {
  const Type type = value.type();
  const std::optional<Shape> extents = as_ints(loop.extents);
  if (!extents || (type != kInt32 && type != kInt64)) return std::nullopt;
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
  const Expr parts = parts_do_not_wrap(value, loop, analyzer);
  if (!parts) return std::nullopt;
  ramp.does_not_wrap = logical_and(ramp.does_not_wrap, parts);
  return ramp;
}

// A sum or a product comes out the same whether or not its operands wrapped. A cast or a division
// does not: `int64(n + i)` jumps where the int32 sum does. Null if that cannot be ruled out.
Expr parts_do_not_wrap(const Expr& value, const Parallel& loop, Analyzer& analyzer) {
  Expr all = boolean(true);
  const auto* called = value.as<Call>();
  if (!called) return all;
  const bool is_modular = called->op == Op::Add || called->op == Op::Sub || called->op == Op::Mul;
  for (const Expr& part : called->args) {
    if (part.as<Variable>() ||
        std::ranges::none_of(loop.vars, [&](const Var& var) { return uses(part, var); }))
      continue;
    const Expr holds = is_modular ? parts_do_not_wrap(part, loop, analyzer)
                                  : find_ramp(part, loop, analyzer).value_or(Ramp()).does_not_wrap;
    if (!holds) return {};
    all = logical_and(all, holds);
  }
  return all;
}

}  // namespace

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

}  // namespace tirc::passes
