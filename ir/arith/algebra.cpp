#include "ir/arith/algebra.h"

#include <utility>

namespace tirc::ir::arith {
namespace {

constexpr size_t kMostExpandedTerms = 24;
// Offsets up to this size are taken not to carry a loaded value across the end of its type, but
// only in order to cancel it against itself.
constexpr Wide kSmallOffset = power_of_two(16);

Form group(Context& context, Form sum, Type type) {
  const Atom* atom = sum.as_atom();
  if (sum.is_constant() || (atom && atom->type == type)) return sum;
  return context.make(Op::Add, type, {std::move(sum)});
}

// Replaces, at any depth, the groups that `should_open` picks by their sums.
template <class Predicate>
void open_groups(Form& form, Predicate should_open) {
  for (size_t i = 0; i < form.terms.size();) {
    const Term term = form.terms[i++];
    if (!term.atom->is(Op::Add) || !should_open(term)) continue;
    form.add(term.atom, -term.factor);
    form.add(term.atom->operands[0], term.factor);
    i = 0;
  }
}

// Appends the factors of `form` and returns the constant one. A factor's terms have no common
// divisor, and the first is positive.
Wide collect_factors(Form form, Type type, std::vector<Form>& factors) {
  Wide scale = gcd(form.common_factor(), form.constant);
  form.divide(scale);
  if (written_order(form)[0].factor < 0) form = -form, scale = -scale;
  const Atom* atom = form.as_atom();
  if (atom && atom->is(Op::Mul) && atom->type == type)
    factors.insert(factors.end(), atom->operands.begin(), atom->operands.end());
  else
    factors.push_back(std::move(form));
  return scale;
}

// Neither is constant.
Term product_term(Context& context, Form a, Form b, Type type) {
  std::vector<Form> factors;
  const Wide scale = collect_factors(std::move(a), type, factors);
  const Wide other_scale = collect_factors(std::move(b), type, factors);
  std::sort(factors.begin(), factors.end(), [&](const Form& x, const Form& y) {
    return compare(to_expr(x, type), to_expr(y, type)) < 0;
  });
  return {context.intern(Op::Mul, type, std::move(factors)), scale * other_scale};
}

// Multiplies out groups and products. For proofs the result is equal to the form; otherwise it is
// congruent to it modulo the width of `type`.
class Expander {
 public:
  Expander(Context& context, Type type, bool for_proof)
      : context_(context), type_(type), for_proof_(for_proof) {}

  Form expand(const Form& form) {
    Form result(form.constant);
    for (const Term& term : form.terms) {
      const std::optional<Form> parts = expand(term.atom);
      if (parts && parts->is_small() && magnitude(term.factor) <= power_of_two(40))
        result.add(*parts, term.factor);
      else
        result.add(term.atom, term.factor);
    }
    return result;
  }

 private:
  std::optional<Form> expand(Atom* atom) {
    if (for_proof_ && atom->known.definition) return atom->known.definition;
    if (!atom->is_compound()) return std::nullopt;
    const bool same_ring = !for_proof_ && atom->type.bits() >= type_.bits();
    if (same_ring || context_.summary(atom).exact)
      return atom->is(Op::Add) ? expand(atom->operands[0]) : expand_product(*atom);
    if (for_proof_ || !atom->is(Op::Add) || !is_index_type(atom->type)) return std::nullopt;
    return peel_offset(*atom);
  }

  std::optional<Form> peel_offset(const Atom& atom) {
    Form data, offset(atom.operands[0].constant);
    for (const Term& term : atom.operands[0].terms)
      (context_.summary(term.atom).range.reach() > kSmallOffset ? data : offset)
          .add(term.atom, term.factor);
    if (context_.range(offset).reach() > kSmallOffset) return std::nullopt;
    return group(context_, std::move(data), atom.type) + offset;
  }

  std::optional<Form> expand_product(const Atom& atom) {
    std::optional<Form> product = expand(atom.operands[0]);
    for (size_t i = 1; product && i < atom.operands.size(); ++i)
      product = distribute(*product, expand(atom.operands[i]));
    return product;
  }

  std::optional<Form> distribute(const Form& a, const Form& b) {
    if (a.terms.size() * b.terms.size() > kMostExpandedTerms || !a.is_small() || !b.is_small() ||
        magnitude(a.constant) > power_of_two(40))
      return std::nullopt;
    Form sum = b * a.constant;
    for (const Term& left : a.terms) {
      sum.add(left.atom, left.factor * b.constant);
      for (const Term& right : b.terms) {
        if (for_proof_ && (wraps(left.atom) || wraps(right.atom))) return std::nullopt;
        Atom* product = product_term(context_, Form(left.atom), Form(right.atom), type_).atom;
        if (for_proof_ && wraps(product)) return std::nullopt;
        sum.add(product, left.factor * right.factor);
      }
    }
    return sum;
  }

  bool wraps(Atom* atom) { return atom->is(Op::Mul) && !context_.summary(atom).exact; }

  Context& context_;
  Type type_;
  bool for_proof_;
};

// Groups and products stay whole unless multiplying them out makes terms cancel.
void cancel_compounds(Context& context, Form& form, Type type) {
  bool compound = false, positive = false, negative = false;
  for (const Term& term : form.terms) {
    compound |= term.atom->is_compound();
    (term.factor > 0 ? positive : negative) = true;
  }
  if (!compound || !positive || !negative) return;
  Form expanded = Expander(context, type, false).expand(form);
  expanded.wrap(type);
  if (expanded.terms.size() < form.terms.size()) form = std::move(expanded);
}

// The multiple of `unit` just below the terms that it does not divide, if they stay above that one.
std::optional<Wide> low_base(Context& context, const Form& form, Wide unit) {
  Range low{form.constant, form.constant};
  for (const Term& term : form.terms)
    if (!divides(unit, context.alignment(term)))
      low = low + scaled(context.summary(term.atom).range, term.factor);
  const Wide base = low.min - floor_remainder(low.min, unit);
  if (low.max >= base + unit || low.max == base) return std::nullopt;
  return base;
}

}  // namespace

Form exact(Context& context, Form form, Type type) {
  if (context.is_exact(form, type)) return form;
  const Range range = context.range(form), limits = range_of(type);
  const Wide period = power_of_two(type.bits());
  const Wide excess = floor_quotient(range.min - limits.min, period) * period;
  if (range.max - excess <= limits.max) return std::move(form) - excess;
  // Wrapping leaves low digits alone.
  if (std::optional<DigitSplit> split = split_digits(context, form, period / 2))
    return group(context, std::move(split->high), type) + split->low;
  return group(context, std::move(form), type);
}

Form widen(Context& context, Form form, Type type) {
  if (form.terms.size() < 2) return form;
  const Wide peeled = context.is_exact(form - form.constant, type) ? form.constant : 0;
  return group(context, std::move(form) - peeled, type) + peeled;
}

Form multiply(Context& context, Form a, Form b, Type type) {
  if (a.is_constant()) return std::move(b) * a.constant;
  if (b.is_constant()) return std::move(a) * b.constant;
  Form result;
  // Unrolled copies of an index differ by a constant, so without it they share one product.
  if (!context.makeup(a).wild && !context.makeup(b).wild) {
    const Wide left = std::exchange(a.constant, 0), right = std::exchange(b.constant, 0);
    result = a * right + b * left + left * right;
    result.wrap(type);
  }
  const Term product = product_term(context, std::move(a), std::move(b), type);
  result.add(context.value_of(product.atom), wrap_signed(product.factor, type.bits()));
  return result;
}

void normalise(Context& context, Form& form, Type type) {
  // Digits join before their factors wrap, which would hide how they are related.
  do {
    open_groups(form, [&](const Term& term) {
      return term.atom->type.bits() >= type.bits() && magnitude(term.factor) <= kLargestFactor;
    });
    form.wrap(kInt64);
  } while (join_digits(context, form));
  form.wrap(type);
  cancel_compounds(context, form, type);
}

Form ungroup(Context& context, Form form) {
  open_groups(form, [&](const Term& term) {
    return context.summary(term.atom).exact && magnitude(term.factor) <= power_of_two(31) &&
           term.atom->operands[0].is_small();
  });
  return form;
}

Form expand(Context& context, const Form& form) {
  return Expander(context, kInt64, true).expand(form);
}

Type narrowest_type(Context& context, const Form& form, Type type) {
  if (type != kInt64) return type;
  for (const Term& term : form.terms)
    if (term.atom->type.bits() > 32) return type;
  return context.range(form).within(range_of(kInt32)) ? kInt32 : type;
}

std::optional<DigitSplit> split_digits(Context& context, const Form& form, Wide period) {
  Wide unit = 1, base = 0, shared = period;
  const auto consider = [&](Wide candidate) {
    if (candidate <= unit) return;
    if (const std::optional<Wide> found = low_base(context, form, candidate))
      unit = candidate, base = *found;
  };
  for (const Term& term : form.terms) {
    const Wide own = gcd(period, context.alignment(term));
    if (own == 1 || own > power_of_two(64)) continue;
    shared = gcd(shared, own);
    consider(own);
    consider(shared);
  }
  if (unit == 1) return std::nullopt;
  DigitSplit split{Form(base), Form(form.constant - base), unit};
  for (const Term& term : form.terms)
    (divides(unit, context.alignment(term)) ? split.high : split.low).terms.push_back(term);
  return split;
}

}  // namespace tirc::ir::arith
