// Floor division and remainder. A digit of x is spelled x // a % b, and the numerator of an atom
// keeps only what can affect the result. Every new numerator is checked to be exact.

#include "ir/arith/algebra.h"
#include "ir/arith/prover.h"

namespace tirc::ir::arith {
namespace {

bool fits(Wide value, Type type) { return value <= range_of(type).max; }

Type division_type(Context& context, const Form& numerator, Wide divisor, Type type) {
  return fits(divisor, kInt32) ? narrowest_type(context, numerator, type) : type;
}

// Takes a multiple of `divisor` out of the constant and returns the quotient. What is left is
// small, and not negative where that can be arranged: unsigned division is cheaper.
Wide reduce_constant(Context& context, Form& form, Wide divisor) {
  const Wide least = context.range(form).min;
  const Makeup makeup = context.makeup(form);
  const bool lifts = least < form.constant && !makeup.open && !makeup.wild;
  const Wide quotient = floor_quotient(lifts ? least : form.constant, divisor);
  form.constant -= quotient * divisor;
  return quotient;
}

// The quotient, if it is the same for every value of the form.
std::optional<Wide> fixed_quotient(Context& context, const Form& form, Wide divisor) {
  const Range range = context.range(form);
  const Wide quotient = floor_quotient(range.min, divisor);
  if (range.max >= (quotient + 1) * divisor) return std::nullopt;
  return quotient;
}

// Divides both by what they have in common, and returns that.
Wide cancel_common_factor(Form& numerator, Wide& divisor) {
  const Wide common = gcd(gcd(divisor, numerator.constant), numerator.common_factor());
  if (common > 1) numerator.divide(common), divisor /= common;
  return common;
}

// (x // a + k) // c is (x + k * a) // (a * c), and x % (c * m) // c is x // c % m.
std::optional<Form> divide_nested(Context& context, const Form& numerator, Wide divisor) {
  if (numerator.terms.size() != 1 || numerator.terms[0].factor != 1) return std::nullopt;
  const Atom& atom = *numerator.terms[0].atom;
  const Wide inner = atom.divisor(Op::FloorDiv), modulus = atom.divisor(Op::FloorMod);
  if (inner != 0 && std::max({inner, divisor, magnitude(numerator.constant)}) <= kLargestFactor) {
    Form merged = atom.operands[0] + numerator.constant * inner;
    if (fits(inner * divisor, atom.type) && context.is_exact(merged, atom.type))
      return floor_div(context, std::move(merged), inner * divisor, atom.type);
  }
  if (modulus != 0 && numerator.constant == 0 && divides(divisor, modulus) &&
      context.is_exact(atom.operands[0], atom.type)) {
    Form quotient = floor_div(context, atom.operands[0], divisor, atom.type);
    if (context.is_exact(quotient, atom.type))
      return floor_mod(context, std::move(quotient), modulus / divisor, atom.type);
  }
  return std::nullopt;
}

// These two take a numerator that has no whole multiples of the divisor left, and that may not be
// exact; they give nothing if an atom would need it to be.

std::optional<Form> reduced_quotient(Context& context, Form rest, Wide divisor, Type type) {
  if (const std::optional<Wide> quotient = fixed_quotient(context, rest, divisor))
    return Form(*quotient);
  if (!context.is_exact(rest, type)) return std::nullopt;
  if (cancel_common_factor(rest, divisor) > 1) return floor_div(context, rest, divisor, type);
  std::optional<DigitSplit> split = split_digits(context, rest, divisor);
  if (split && context.is_exact(split->high, type))
    return floor_div(context, std::move(split->high), divisor, type);
  if (std::optional<Form> nested = divide_nested(context, rest, divisor)) return nested;
  type = division_type(context, rest, divisor, type);
  return context.make(Op::FloorDiv, type, {std::move(rest), Form(divisor)});
}

std::optional<Form> reduced_remainder(Context& context, Form rest, Wide divisor, Type type) {
  if (const std::optional<Wide> quotient = fixed_quotient(context, rest, divisor))
    return std::move(rest) - *quotient * divisor;
  if (!context.is_exact(rest, type)) return std::nullopt;
  if (const Wide common = cancel_common_factor(rest, divisor); common > 1)
    return floor_mod(context, std::move(rest), divisor, type) * common;
  std::optional<DigitSplit> split = split_digits(context, rest, divisor);
  if (split && context.is_exact(split->high, type))
    return floor_mod(context, std::move(split->high), divisor, type) + split->low;
  for (const auto [atom, factor] : rest.terms) {
    // An inner remainder changes nothing if it only takes away multiples of the divisor.
    const Wide modulus = atom->divisor(Op::FloorMod);
    if (modulus == 0 || magnitude(factor) > power_of_two(31) || !divides(divisor, modulus * factor))
      continue;
    Form unwrapped = rest + (atom->operands[0] - Form(atom)) * factor;
    if (context.is_exact(unwrapped, type))
      return floor_mod(context, std::move(unwrapped), divisor, type);
  }
  type = division_type(context, rest, divisor, type);
  return context.make(Op::FloorMod, type, {std::move(rest), Form(divisor)});
}

// `term` divided by `divisor`, where that is one of its factors.
std::optional<Form> cancel_factor(Context& context, const Term& term, const Term& divisor) {
  if (divisor.factor < 0 || !divides(divisor.factor, term.factor)) return std::nullopt;
  const auto factors_of = [&](Atom* atom) {
    const bool is_product = atom->is(Op::Mul) && context.summary(atom).exact;
    return is_product ? atom->operands : std::vector<Form>{Form(atom)};
  };
  std::vector<Form> factors = factors_of(term.atom);
  for (const Form& factor : factors_of(divisor.atom)) {
    const auto found = std::find(factors.begin(), factors.end(), factor);
    if (found == factors.end()) return std::nullopt;
    factors.erase(found);
  }
  const Wide scale = term.factor / divisor.factor;
  if (factors.empty()) return Form(scale);
  if (magnitude(scale) > power_of_two(31)) return std::nullopt;
  if (factors.size() == 1) return factors[0] * scale;
  Atom* product = context.intern(Op::Mul, term.atom->type, std::move(factors));
  if (!context.summary(product).exact) return std::nullopt;
  return Form(product) * scale;
}

// k * (x % c) + k * c * (x // c) is k * x, and k * (x % c) + k * c * (x // c % m) is
// k * (x % (c * m)).
bool join_with_higher(Context& context, Form& form, const Term low) {
  const Atom& atom = *low.atom;
  const Wide modulus = atom.divisor(Op::FloorMod), place = low.factor * modulus;
  const auto at_place = [&](const Term& term) { return term.factor == place; };
  if (std::none_of(form.terms.begin(), form.terms.end(), at_place)) return false;
  const Form& number = atom.operands[0];
  if (!context.is_exact(number, atom.type)) return false;
  const Form quotient = floor_div(context, number, modulus, atom.type);
  if (quotient.is_constant() || !quotient.is_small()) return false;
  if (form.contains(quotient, place)) {
    form.add(number - Form(low.atom) - quotient * modulus, low.factor);
    return true;
  }
  for (const Term high : form.terms) {
    const Wide extent = high.atom->divisor(Op::FloorMod);
    if (!at_place(high) || extent == 0 || !fits(extent * modulus, atom.type) ||
        !high.atom->operands[0].contains(quotient, 1))
      continue;
    Form whole = number + (high.atom->operands[0] - quotient) * modulus;
    if (!context.is_exact(whole, atom.type)) continue;
    Form joined = floor_mod(context, std::move(whole), extent * modulus, atom.type);
    if (joined.terms.size() > 1) continue;
    form.add(joined - Form(low.atom) - Form(high.atom) * modulus, low.factor);
    return true;
  }
  return false;
}

// x - x % c is x // c * c.
bool join_remainder_with_number(Context& context, Form& form, const Term term) {
  const Atom& atom = *term.atom;
  const Form& number = atom.operands[0];
  if (!form.contains(number, -term.factor) || !context.is_exact(number, atom.type)) return false;
  const Wide modulus = atom.divisor(Op::FloorMod);
  const Form quotient = floor_div(context, number, modulus, atom.type);
  if (quotient.terms.size() > 1) return false;
  form.add(number - Form(term.atom) - quotient * modulus, term.factor);
  return true;
}

// x - x // c * c is x % c, and x // c * c is x where c divides x.
bool join_quotient_with_number(Context& context, Form& form, const Term term) {
  const Atom& atom = *term.atom;
  const Form& number = atom.operands[0];
  const Wide divisor = atom.divisor(Op::FloorDiv);
  if (!divides(divisor, term.factor)) return false;
  const Wide scale = term.factor / divisor;
  const bool is_whole = divides(divisor, context.residue(number).alignment());
  if ((!is_whole && !form.contains(number, -scale)) || !context.is_exact(number, atom.type))
    return false;
  const Form remainder = floor_mod(context, number, divisor, atom.type);
  if (remainder.terms.size() > 1) return false;
  form.add(number - remainder - Form(term.atom) * divisor, scale);
  return true;
}

// x // a - x // (a * c) * c is x // a % c.
bool join_quotients(Context& context, Form& form, const Term high) {
  const Wide divisor = high.atom->divisor(Op::FloorDiv);
  for (const Term low : form.terms) {
    const Wide inner = low.atom->divisor(Op::FloorDiv);
    if (inner == 0 || inner >= divisor || !divides(inner, divisor) ||
        magnitude(low.factor) > power_of_two(40) ||
        high.factor != -low.factor * (divisor / inner) ||
        low.atom->operands[0] != high.atom->operands[0])
      continue;
    const Form remainder = floor_mod(context, Form(low.atom), divisor / inner, low.atom->type);
    if (remainder.terms.size() > 1) continue;
    form.add(remainder - Form(low.atom) + Form(high.atom) * (divisor / inner), low.factor);
    return true;
  }
  return false;
}

// x // n * n + x % n is x.
bool join_symbolic(Context& context, Form& form, const Term term) {
  const Atom& atom = *term.atom;
  const Form quotient = context.make(Op::FloorDiv, atom.type, atom.operands);
  const Form multiple = multiply(context, quotient, atom.operands[1], atom.type);
  if (multiple.is_constant() || !multiple.is_small() || !form.contains(multiple, term.factor))
    return false;
  for (const Term& part : multiple.terms)
    if (!context.summary(part.atom).exact) return false;
  form.add(atom.operands[0] - Form(term.atom) - multiple, term.factor);
  return true;
}

}  // namespace

Form floor_div(Context& context, Form numerator, Wide divisor, Type type) {
  if (divisor == 1) return numerator;
  Form quotient, rest = ungroup(context, numerator);
  std::erase_if(rest.terms, [&](const Term& term) {
    const bool is_whole = divides(divisor, term.factor);
    if (is_whole) quotient.terms.push_back({term.atom, floor_quotient(term.factor, divisor)});
    return is_whole;
  });
  quotient.constant = reduce_constant(context, rest, divisor);
  if (std::optional<Form> part = reduced_quotient(context, std::move(rest), divisor, type))
    return std::move(*part) + quotient;
  return context.make(Op::FloorDiv, type, {std::move(numerator), Form(divisor)});
}

Form floor_mod(Context& context, Form numerator, Wide divisor, Type type) {
  Form rest = ungroup(context, numerator);
  std::erase_if(rest.terms, [&](const Term& term) {
    if (magnitude(term.factor) > kLargestFactor) return false;
    const Residue& residue = context.summary(term.atom).residue;
    const bool is_fixed = divides(divisor, residue.modulus * term.factor);
    if (is_fixed) rest.constant += floor_remainder(residue.remainder * term.factor, divisor);
    return is_fixed;
  });
  reduce_constant(context, rest, divisor);
  if (std::optional<Form> remainder = reduced_remainder(context, std::move(rest), divisor, type))
    return std::move(*remainder);
  return context.make(Op::FloorMod, type, {std::move(numerator), Form(divisor)});
}

Form divide(Context& context, Op op, const Form& numerator, const Form& divisor, Type type) {
  if (divisor.is_constant() && divisor.constant > 0)
    return (op == Op::FloorDiv ? floor_div : floor_mod)(context, numerator, divisor.constant, type);
  Form quotient, rest = numerator;
  if (divisor.terms.size() == 1 && divisor.constant == 0) {
    std::erase_if(rest.terms, [&](const Term& term) {
      const std::optional<Form> part = cancel_factor(context, term, divisor.terms[0]);
      if (part) quotient.add(*part);
      return part.has_value();
    });
  }
  const bool is_remainder = rest.is(0) || (prove_nonnegative(context, rest) &&
                                           prove_nonnegative(context, divisor - rest - 1));
  if (is_remainder && !divisor.is(0)) return op == Op::FloorDiv ? quotient : rest;
  return context.make(op, type, {numerator, divisor});
}

bool join_digits(Context& context, Form& form) {
  for (const Term term : form.terms) {
    const Atom& atom = *term.atom;
    if (!atom.is(Op::FloorDiv) && !atom.is(Op::FloorMod)) continue;
    const Wide divisor = atom.divisor(atom.op);
    if (magnitude(term.factor) > power_of_two(40) || divisor > power_of_two(31) ||
        !atom.operands[0].is_small())
      continue;
    if (atom.op == Op::FloorDiv) {
      if (divisor != 0 &&
          (join_quotient_with_number(context, form, term) || join_quotients(context, form, term)))
        return true;
    } else if (form.terms.size() > 1) {
      if (divisor == 0 ? join_symbolic(context, form, term)
                       : join_with_higher(context, form, term) ||
                             join_remainder_with_number(context, form, term))
        return true;
    }
  }
  return false;
}

}  // namespace tirc::ir::arith
