#include "ir/arith/analyzer.h"

#include "ir/arith/algebra.h"
#include "ir/arith/prover.h"
#include "ir/arith/simplifier.h"
#include "ir/visitor.h"

namespace tirc::ir {

using arith::Form;
using arith::Range;

namespace {

constexpr size_t kLongestDefinition = 16;

bool has_form(const Expr& expr) {
  return arith::is_scalar_integer(expr.type()) && !has_effect(expr);
}

arith::Knowledge knowledge_of_value(arith::Context& context, const Form& value, Type type) {
  arith::Knowledge known{{intersect(arith::range_of(type), best_range(context, value)),
                          context.residue(value),
                          arith::is_index_type(type) && context.makeup(value).is_index()}};
  Form definition = expand(context, value);
  if (!definition.reads_memory() && definition.terms.size() <= kLongestDefinition)
    known.definition = std::move(definition);
  return known;
}

}  // namespace

class Analyzer::State : public arith::Simplifier {};

Analyzer::Analyzer() : state_(std::make_unique<State>()) {}
Analyzer::~Analyzer() = default;

Analyzer::Scope::Scope(Analyzer& analyzer)
    : analyzer_(analyzer), mark_(analyzer.state_->context().mark()) {}

Analyzer::Scope::~Scope() { analyzer_.state_->context().rewind(mark_); }

void Analyzer::bind_range(const Var& var, const Expr& extent) {
  arith::Context& context = state_->context();
  arith::Atom* atom = context.variable(var);
  const Range counts{0, arith::range_of(var.type()).max};
  const bool is_index = arith::is_index_type(var.type());
  if (!has_form(extent)) return context.set_knowledge(atom, {{.range = counts, .open = is_index}});

  const Form last = state_->exact_form(extent) - 1;
  const arith::Wide most =
      std::min(context.range(last).max, arith::range_of(extent.type()).max - 1);
  const arith::Makeup makeup = context.makeup(last);
  context.set_knowledge(atom, {{.range = intersect(counts, {0, std::max<arith::Wide>(most, 0)}),
                                .open = is_index && (makeup.open || makeup.wild)}});
  if (!last.is_constant()) assume_nonnegative(context, last - Form(atom));
}

void Analyzer::bind_value(const Var& var, const Expr& value) {
  arith::Context& context = state_->context();
  arith::Knowledge known;
  if (has_form(value)) {
    const Form form = state_->exact_form(value);
    known = knowledge_of_value(context, form, var.type());
    const arith::Atom* atom = form.as_atom();
    if (atom && atom->expr.as<Variable>() && atom->type == var.type())
      known.replacement = atom->expr;
  } else if (arith::is_scalar_integer(var.type())) {
    return bind_data(var);
  } else {
    if (value.as<Load>() || (value.as<Call>() && var.type() != kBool)) return;
    known.replacement = simplify(value);
    const ExprKind kind = known.replacement.kind();
    if (kind != ExprKind::IntImm && kind != ExprKind::FloatImm && kind != ExprKind::Variable)
      return;
  }
  context.set_knowledge(context.variable(var), std::move(known));
}

void Analyzer::bind_data(const Var& var) {
  if (!arith::is_scalar_integer(var.type())) return;
  arith::Context& context = state_->context();
  context.set_knowledge(context.variable(var), {{arith::range_of(var.type())}});
}

void Analyzer::assume(const Expr& condition) { state_->assume(condition, true); }

Interval Analyzer::bounds(const Expr& expr) {
  const Type type = expr.type().element();
  if (type.is_bool()) {
    const std::optional<int64_t> value = as_int(simplify(expr));
    return {value.value_or(0), value.value_or(1)};
  }
  Range range = arith::range_of(type.is_integer() ? type : kInt64);
  if (has_form(expr))
    range = intersect(range, best_range(state_->context(), state_->exact_form(expr)));
  const auto clamped = [](arith::Wide end) {
    return static_cast<int64_t>(std::min(end, arith::range_of(kInt64).max));
  };
  return {clamped(range.min), clamped(range.max)};
}

Congruence Analyzer::congruence(const Expr& expr) {
  if (!has_form(expr)) return {1, 0};
  const Form form = state_->exact_form(expr);
  if (form.is_constant()) return {0, static_cast<int64_t>(form.constant)};
  arith::Context& context = state_->context();
  const arith::Residue residue =
      intersect(context.residue(form), context.residue(expand(context, form)));
  return {static_cast<int64_t>(residue.modulus), static_cast<int64_t>(residue.remainder)};
}

bool Analyzer::is_multiple(const Expr& expr, int64_t factor) {
  const arith::Wide divisor = arith::magnitude(factor);
  if (divisor == 1) return true;
  if (divisor == 0) return is_int(simplify(expr), 0);
  if (!has_form(expr)) return false;
  arith::Context& context = state_->context();
  const Form form = state_->exact_form(expr);
  if (arith::divides(divisor, context.residue(expand(context, form)).alignment())) return true;
  // This also finds what was assumed of the remainder of a whole sum.
  return divisor <= arith::range_of(expr.type()).max &&
         floor_mod(context, form, divisor, expr.type()).is(0);
}

bool Analyzer::can_prove(const Expr& condition) { return is_int(simplify(condition), 1); }

Expr Analyzer::simplify(const Expr& expr) { return state_->simplify(expr); }
View Analyzer::simplify(const View& view) { return state_->simplify(view); }

Exprs Analyzer::simplify(const Exprs& exprs) {
  Exprs result;
  result.reserve(exprs.size());
  for (const Expr& expr : exprs) result.push_back(simplify(expr));
  return result;
}

}  // namespace tirc::ir
