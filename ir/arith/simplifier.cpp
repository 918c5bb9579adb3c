#include "ir/arith/simplifier.h"

#include <algorithm>

#include "ir/arith/algebra.h"
#include "ir/arith/prover.h"
#include "ir/builder.h"
#include "ir/visitor.h"

namespace tirc::ir::arith {
namespace {

constexpr int kCacheBits = 8;

bool is_comparison(Op op) { return op == Op::Lt || op == Op::Le || op == Op::Eq || op == Op::Ne; }
bool is_choice(Op op) { return op == Op::Select || op == Op::IfThenElse; }

// Whether some values of the second operand are not allowed.
bool is_partial(Op op) {
  return op == Op::Div || op == Op::Mod || op == Op::FloorDiv || op == Op::FloorMod ||
         op == Op::Shl || op == Op::Shr;
}

// Whether it does no harm to evaluate `expr`, whatever its variables hold.
bool is_harmless(const Expr& expr) {
  return is_pure(expr) && !contains(expr, [](const Expr& each) {
           const auto* call = each.as<Call>();
           return call && is_partial(call->op) && as_int(call->args[1]).value_or(0) <= 0;
         });
}

// Whether an arm gains from knowing its condition. A Select may also evaluate the arm that it does
// not take.
bool protects(Op choice, const Expr& arm) {
  if (arm.as<IntImm>() || arm.as<FloatImm>()) return false;
  return choice == Op::IfThenElse || is_harmless(arm);
}

// Holds a condition, unless that is null, while it lives.
class Assumption {
 public:
  Assumption(Simplifier& simplifier, const Expr& condition, bool truth)
      : context_(simplifier.context()), mark_(context_.mark()) {
    if (condition) simplifier.assume(condition, truth);
  }
  ~Assumption() { context_.rewind(mark_); }

 private:
  Context& context_;
  size_t mark_;
};

// The opposite of a condition, without a Not where there is such a spelling.
Expr negate(const Expr& condition) {
  const auto* called = condition.as<Call>();
  if (called && called->op == Op::Not) return called->args[0];
  if (!called || !is_comparison(called->op) || !is_scalar_integer(called->args[0].type()))
    return logical_not(condition);
  const Expr &a = called->args[0], &b = called->args[1];
  if (called->op == Op::Eq || called->op == Op::Ne)
    return called->op == Op::Eq ? ne(a, b) : eq(a, b);
  return called->op == Op::Lt ? le(b, a) : lt(b, a);
}

bool same_items(const Exprs& a, const Exprs& b) {
  return std::equal(a.begin(), a.end(), b.begin(),
                    [](const Expr& x, const Expr& y) { return x.same_as(y); });
}

Expr with_args(const Expr& expr, Exprs args) {
  const Call& old = *expr.as<Call>();
  return same_items(args, old.args) ? expr : call(expr.type(), old.op, std::move(args));
}

// The terms that both sums have, of variables that `condition` says nothing about.
Form common_variables(const Form& a, const Form& b, const Expr& condition) {
  Form common;
  for (const Term& term : a.terms)
    if (term.atom->expr.as<Variable>() && !uses(condition, Var(term.atom->expr)) &&
        std::ranges::count(b.terms, term) > 0)
      common.add(term.atom, term.factor);
  return common;
}

}  // namespace

Expr Simplifier::simplify(const Expr& expr) { return expr ? rewrite(expr, false) : expr; }

View Simplifier::simplify(const View& view) {
  View result = view;
  result.offset = simplify(view.offset);
  result.version = simplify(view.version);
  return result;
}

Form Simplifier::exact_form(const Expr& expr) {
  return exact(context_, form_of(expr), expr.type());
}

void Simplifier::assume(const Expr& condition, bool truth) {
  if (const Call* negation = as_call(condition, Op::Not)) return assume(negation->args[0], !truth);
  if (const Call* both = as_call(condition, truth ? Op::And : Op::Or)) {
    for (const Expr& part : both->args) assume(part, truth);
    return;
  }
  if (condition.as<IntImm>() || !is_pure(condition)) return;
  const std::optional<Comparison> comparison = as_comparison(truth ? condition : negate(condition));
  if (comparison) arith::assume(context_, *comparison);
  if (comparison && comparison->op != Op::Ne) return;
  // What no inequality can express is remembered by its spelling.
  const Expr simplified = rewrite(condition, true);
  if (simplified.as<IntImm>()) return;
  context_.add_truth(simplified, truth);
  context_.add_truth(negate(simplified), !truth);
}

Expr Simplifier::rewrite(const Expr& expr, bool pure) {
  const bool is_integer = is_scalar_integer(expr.type());
  const bool is_node = expr.as<Call>() || expr.as<Variable>();
  if (!is_node || (!is_integer && expr.type() != kBool) || (!pure && has_effect(expr)))
    return rewrite_children(expr, pure);
  Expr result = is_integer ? to_expr(form_of(expr), expr.type()) : rewrite_condition(expr);
  return equal(result, expr) ? expr : result;
}

Expr Simplifier::rewrite_children(const Expr& expr, bool pure) {
  if (expr.as<Load>()) return rewrite_access<Load>(expr, pure);
  if (expr.as<Address>()) return rewrite_access<Address>(expr, pure);
  if (expr.as<Variable>()) {
    const Atom* atom = context_.find_variable(expr);
    return atom && atom->known.replacement ? atom->known.replacement : expr;
  }
  const auto* old = expr.as<Call>();
  if (!old) return expr;
  if (is_choice(old->op)) return rewrite_choice(expr, pure);
  if (old->op == Op::And || old->op == Op::Or) return rewrite_connective(expr, pure);
  Exprs args;
  args.reserve(old->args.size());
  for (const Expr& arg : old->args) args.push_back(rewrite(arg, pure));
  return with_args(expr, std::move(args));
}

template <class Access>
Expr Simplifier::rewrite_access(const Expr& expr, bool pure) {
  const Access& old = *expr.as<Access>();
  Access access{simplify(old.view)};
  for (const Expr& index : old.indices) access.indices.push_back(rewrite(index, pure));
  const bool is_same = same_items(access.indices, old.indices) && equal(access.view, old.view);
  return is_same ? expr : Expr(expr.type(), std::move(access));
}

Expr Simplifier::rewrite_choice(const Expr& expr, bool pure) {
  const Call& old = *expr.as<Call>();
  const bool is_lazy = old.op == Op::IfThenElse;
  const Expr condition = rewrite(old.args[0], pure);
  if (const std::optional<int64_t> taken = as_int(condition)) {
    if (is_lazy || pure || !has_effect(old.args[*taken ? 2 : 1]))
      return rewrite(old.args[*taken ? 1 : 2], pure);
  }
  const auto arm = [&](const Expr& value, bool truth) {
    const Assumption assumption(*this, protects(old.op, value) ? condition : Expr(), truth);
    return rewrite(value, pure);
  };
  Exprs args{condition, arm(old.args[1], true), arm(old.args[2], false)};
  if (equal(args[1], args[2]) && is_harmless(args[1]) && !has_effect(condition)) return args[1];
  return with_args(expr, std::move(args));
}

Expr Simplifier::rewrite_connective(const Expr& expr, bool pure) {
  const Call& call = *expr.as<Call>();
  const bool neutral = call.op == Op::And;
  Expr first = rewrite(call.args[0], pure);
  if (is_int(first, !neutral)) return first;
  const Assumption assumption(*this, first, neutral);
  Expr second = rewrite(call.args[1], pure);
  if (is_int(second, !neutral) && (pure || !has_effect(first))) return second;
  return with_args(expr, {std::move(first), std::move(second)});
}

Expr Simplifier::rewrite_condition(const Expr& expr) {
  if (const Call* negation = as_call(expr, Op::Not))
    return negate(rewrite(negation->args[0], true));
  // Only the logical forms let one part learn from another.
  if ((as_call(expr, Op::BitAnd) || as_call(expr, Op::BitOr)) && is_pure(expr)) {
    const Call& bits = *expr.as<Call>();
    return rewrite(call(bits.op == Op::BitAnd ? Op::And : Op::Or, bits.args), true);
  }
  const std::optional<Comparison> comparison = as_comparison(expr);
  const Expr result =
      comparison ? arith::simplify(context_, *comparison) : rewrite_children(expr, true);
  const std::optional<bool> known = context_.truth_of(result);
  return known ? boolean(*known) : result;
}

std::optional<Comparison> Simplifier::as_comparison(const Expr& condition) {
  const auto* call = condition.as<Call>();
  if (!call || !is_comparison(call->op) || !is_scalar_integer(call->args[0].type()))
    return std::nullopt;
  return Comparison{call->op, call->args[0].type(), exact_form(call->args[0]),
                    exact_form(call->args[1])};
}

Form Simplifier::form_of(const Expr& expr) {
  if (const auto* number = expr.as<IntImm>())
    return Form(wrap_signed(number->value, expr.type().bits()));
  Form sum;
  accumulate(expr, 1, sum);
  normalise(context_, sum, expr.type());
  return sum;
}

// Sums are added straight into one form, with no form made for their parts.
void Simplifier::accumulate(const Expr& expr, Wide factor, Form& sum) {
  if (const auto* number = expr.as<IntImm>()) {
    sum.constant += wrap_signed(number->value * factor, 64);
    return;
  }
  if (expr.as<Variable>()) {
    Atom* atom = context_.variable(expr);
    if (atom->known.replacement) return accumulate(atom->known.replacement, factor, sum);
    const Range& range = context_.summary(atom).range;
    if (!range.is_point()) return sum.add(atom, factor);
    sum.constant += wrap_signed(wrap_signed(range.min, 64) * factor, 64);
    return;
  }
  if (const auto* call = expr.as<Call>()) {
    const Exprs& args = call->args;
    if (call->op == Op::Neg) return accumulate(args[0], -factor, sum);
    if (call->op == Op::Add || call->op == Op::Sub) {
      accumulate(args[0], factor, sum);
      return accumulate(args[1], call->op == Op::Add ? factor : -factor, sum);
    }
    for (int side = 0; call->op == Op::Mul && side < 2; ++side)
      if (const auto* number = args[side].as<IntImm>())
        return accumulate(args[1 - side], wrap_signed(number->value * factor, 64), sum);
  }
  const Form& part = cached_form(expr);
  for (const Term& term : part.terms) sum.add(term.atom, wrap_signed(term.factor * factor, 64));
  sum.constant += wrap_signed(part.constant * factor, 64);
}

const Form& Simplifier::cached_form(const Expr& expr) {
  cache_.resize(size_t{1} << kCacheBits);
  const auto address = reinterpret_cast<uintptr_t>(expr.identity());
  CacheEntry& entry = cache_[address * 0x9E3779B97F4A7C15 >> (64 - kCacheBits)];
  if (entry.epoch != context_.epoch() || !entry.expr.same_as(expr)) {
    Form form = operation_form(expr);
    form.wrap(expr.type());
    entry = {expr, context_.epoch(), std::move(form)};
  }
  return entry.form;
}

Form Simplifier::operation_form(const Expr& expr) {
  const auto* call = expr.as<Call>();
  if (!call) return opaque_form(rewrite_children(expr, true));
  const Type type = expr.type();
  switch (call->op) {
    case Op::Mul: {
      Form left = form_of(call->args[0]);
      return multiply(context_, std::move(left), form_of(call->args[1]), type);
    }
    case Op::Div:
    case Op::Mod:
    case Op::FloorDiv:
    case Op::FloorMod:
    case Op::Min:
    case Op::Max:
    case Op::BitAnd:
    case Op::BitOr:
    case Op::BitXor:
    case Op::Shl:
    case Op::Shr:
      return binary_form(*call, type);
    case Op::Abs:
    case Op::BitNot:
    case Op::Popcount:
    case Op::Clz:
      return unary_form(*call, type);
    case Op::Select:
    case Op::IfThenElse:
      return choice_form(expr);
    default:
      if (call->op == Op::Cast && is_scalar_integer(call->args[0].type()))
        return cast_form(call->args[0], type);
      return opaque_form(rewrite_children(expr, true));
  }
}

Form Simplifier::binary_form(const Call& call, Type type) {
  Form a = exact_form(call.args[0]), b = exact_form(call.args[1]);
  if (a.is_constant() && b.is_constant())
    if (const std::optional<int64_t> value = fold(call.op, type, a.constant, b.constant))
      return Form(Wide{*value});
  return apply_rules(context_, call.op, type, std::move(a), std::move(b));
}

Form Simplifier::unary_form(const Call& call, Type type) {
  Form operand = exact_form(call.args[0]);
  if (call.op == Op::Abs && prove_nonnegative(context_, operand)) return operand;
  if (call.op == Op::Abs && prove_nonnegative(context_, -operand)) return -operand;
  return context_.make(call.op, type, {std::move(operand)});
}

Form Simplifier::cast_form(const Expr& value, Type type) {
  const Type source = value.type();
  if (type.bits() > source.bits() && type.bits() >= 32) {
    Form form = exact_form(value);
    return type.bits() == 64 ? widen(context_, std::move(form), source) : form;
  }
  if (source.is_signed() && type.bits() >= 32) return form_of(value);
  // Narrow arithmetic is no cheaper, and unsigned arithmetic must not pass for an index.
  Form form = exact_form(value);
  if (form.is_constant() || (type.bits() >= 32 && context_.range(form).within(range_of(type))))
    return form;
  const Expr spelling = cast(type, to_expr(form, source));
  return context_.make(Op::Cast, type, {std::move(form)}, spelling);
}

Form Simplifier::choice_form(const Expr& expr) {
  const Call& old = *expr.as<Call>();
  const Expr condition = rewrite(old.args[0], true);
  if (const std::optional<int64_t> taken = as_int(condition))
    return form_of(old.args[*taken ? 1 : 2]);
  std::vector<Form> arms;
  Exprs args{condition};
  for (const bool truth : {true, false}) {
    const Expr& arm = old.args[truth ? 1 : 2];
    const Assumption assumption(*this, protects(old.op, arm) ? condition : Expr(), truth);
    arms.push_back(exact_form(arm));
    args.push_back(to_expr(arms.back(), expr.type()));
  }
  if (arms[0] == arms[1] && is_harmless(args[1])) return form_of(args[1]);
  // In `c ? x + 64 + lane : x - 64 + lane`, the lane stands outside, where a stride can be seen.
  const Form common = common_variables(arms[0], arms[1], condition);
  for (size_t arm = 0; arm < arms.size() && !common.is(0); ++arm) {
    const Form rest = arms[arm] - common;
    args[arm + 1] = to_expr(rest, expr.type());
    arms[arm] = exact(context_, rest, expr.type());
  }
  return common + context_.make(Op::Select, expr.type(), std::move(arms),
                                {expr.type(), Call{old.op, std::move(args)}});
}

Form Simplifier::opaque_form(const Expr& simplified) {
  if (simplified.as<IntImm>()) return form_of(simplified);
  const Call* converted = as_call(simplified, Op::Cast);
  if (converted && converted->args[0].type() == kBool)
    return context_.make(Op::Select, simplified.type(), {Form(Wide{1}), Form()}, simplified);
  return context_.make({}, simplified.type(), {}, simplified);
}

}  // namespace tirc::ir::arith
