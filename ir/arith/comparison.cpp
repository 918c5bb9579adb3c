#include "ir/arith/comparison.h"

#include "ir/arith/algebra.h"
#include "ir/arith/prover.h"
#include "ir/builder.h"

namespace tirc::ir::arith {
namespace {

bool is_order(Op op) { return op == Op::Lt || op == Op::Le; }

// An order holds where this is not negative, and an equality where it is zero.
Form margin_of(const Comparison& comparison) {
  return comparison.right - comparison.left - (comparison.op == Op::Lt ? 1 : 0);
}

std::optional<bool> decide_zero(Context& context, const Form& form) {
  if (context.residue(form).remainder != 0) return false;
  if (prove_nonnegative(context, form)) {
    if (prove_nonnegative(context, form - 1)) return false;
    if (prove_nonnegative(context, -form)) return true;
  } else if (prove_nonnegative(context, -form - 1)) {
    return false;
  }
  return std::nullopt;
}

// Drops the low digits of an order's margin, and any factor of a lone term.
Form reduce_margin(Context& context, Form margin, Op op) {
  Wide unit = 1;
  if (std::optional<DigitSplit> split = split_digits(context, ungroup(context, margin), 0)) {
    if (!split->low.is_constant()) margin = std::move(split->high), unit = split->unit;
  }
  if (margin.terms.size() == 1 && margin.common_factor() > 1) {
    margin.divide(margin.common_factor());
    return margin;
  }
  // Both are right; this one turns x + v < 64 into x < 64, not x < 57.
  return op == Op::Lt ? std::move(margin) + (unit - 1) : margin;
}

// The comparison whose margin is `margin`, with each term on the side where `old` has it.
Comparison arrange(Context& context, const Comparison& old, const Form& margin) {
  Comparison result{old.op, old.type};
  const Form left = ungroup(context, old.left), right = ungroup(context, old.right);
  for (const auto [atom, factor] : margin.terms) {
    const bool was_left = old.left.factor_of(atom) != 0 || left.factor_of(atom) != 0;
    const bool was_right = old.right.factor_of(atom) != 0 || right.factor_of(atom) != 0;
    if (was_left == was_right ? factor < 0 : was_left)
      result.left.terms.push_back({atom, -factor});
    else
      result.right.terms.push_back({atom, factor});
  }
  const Wide constant = margin.constant + (old.op == Op::Lt ? 1 : 0);
  if (result.right.is_constant()) {
    result.right.constant = constant;
  } else {
    result.right.constant = result.left.is_constant() ? 0 : old.right.constant;
    result.left.constant = result.right.constant - constant;
  }
  return result;
}

Expr spell(Context& context, const Comparison& comparison) {
  const Type left = narrowest_type(context, comparison.left, comparison.type);
  const Type right = narrowest_type(context, comparison.right, comparison.type);
  const Type type = left == right ? left : comparison.type;
  return call(kBool, comparison.op,
              {to_expr(comparison.left, type), to_expr(comparison.right, type)});
}

}  // namespace

std::optional<bool> decide(Context& context, const Comparison& comparison) {
  const Form margin = margin_of(comparison);
  if (!is_order(comparison.op)) {
    const std::optional<bool> is_zero = decide_zero(context, margin);
    if (!is_zero) return std::nullopt;
    return *is_zero == (comparison.op == Op::Eq);
  }
  if (prove_nonnegative(context, margin)) return true;
  if (prove_nonnegative(context, -margin - 1)) return false;
  return std::nullopt;
}

Expr simplify(Context& context, const Comparison& comparison) {
  if (const std::optional<bool> value = decide(context, comparison)) return boolean(*value);
  Form margin = margin_of(comparison);
  if (is_order(comparison.op)) margin = reduce_margin(context, std::move(margin), comparison.op);
  const Comparison arranged = arrange(context, comparison, margin);
  const bool is_safe = context.is_exact(arranged.left, comparison.type) &&
                       context.is_exact(arranged.right, comparison.type);
  return spell(context, is_safe ? arranged : comparison);
}

void assume(Context& context, const Comparison& comparison) {
  const Form margin = margin_of(comparison);
  if (is_order(comparison.op))
    assume_nonnegative(context, margin);
  else if (comparison.op == Op::Eq)
    assume_zero(context, margin);
  else if (prove_nonnegative(context, margin))
    assume_nonnegative(context, margin - 1);
  else if (prove_nonnegative(context, -margin))
    assume_nonnegative(context, -margin - 1);
}

}  // namespace tirc::ir::arith
