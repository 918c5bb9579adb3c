#include "ir/arith/form.h"

namespace tirc::ir::arith {
namespace {

// Nothing here needs the builder's folding, and this is the hottest place that makes nodes.
template <class... Args>
Expr node(Type type, Op op, Args&&... operands) {
  Exprs args;
  args.reserve(sizeof...(operands));
  (args.push_back(std::forward<Args>(operands)), ...);
  return {type, Call{op, std::move(args)}};
}

Expr number(Type type, Wide value) {
  return {type, IntImm{wrap_to(type, static_cast<int64_t>(value))}};
}

Expr multiple(const Atom& atom, Wide factor, Type type) {
  Expr value = atom.type == type ? atom.expr : node(type, Op::Cast, atom.expr);
  if (factor == 1) return value;
  if (factor == -1) return node(type, Op::Neg, std::move(value));
  return node(type, Op::Mul, std::move(value), number(type, factor));
}

}  // namespace

Atom* Form::as_atom() const {
  return terms.size() == 1 && terms[0].factor == 1 && constant == 0 ? terms[0].atom : nullptr;
}

Wide Form::factor_of(const Atom* atom) const {
  for (const Term& term : terms)
    if (term.atom == atom) return term.factor;
  return 0;
}

bool Form::contains(const Form& part, Wide factor) const {
  return std::all_of(part.terms.begin(), part.terms.end(), [&](const Term& term) {
    return factor_of(term.atom) == term.factor * factor;
  });
}

Wide Form::common_factor() const {
  Wide common = 0;
  for (const Term& term : terms) common = gcd(common, term.factor);
  return common;
}

bool Form::is_small() const {
  return magnitude(constant) <= power_of_two(80) &&
         std::all_of(terms.begin(), terms.end(),
                     [](const Term& term) { return magnitude(term.factor) <= power_of_two(40); });
}

bool Form::reads_memory() const {
  return std::any_of(terms.begin(), terms.end(),
                     [](const Term& term) { return term.atom->reads_memory; });
}

void Form::add(Atom* atom, Wide factor) {
  if (factor == 0) return;
  if (terms.capacity() == 0) terms.reserve(4);
  auto place = terms.begin();
  while (place != terms.end() && place->atom->serial < atom->serial) ++place;
  if (place == terms.end() || place->atom != atom) {
    terms.insert(place, {atom, factor});
    return;
  }
  place->factor += factor;
  if (place->factor == 0) terms.erase(place);
}

void Form::add(const Form& other, Wide factor) {
  for (const Term& term : other.terms) add(term.atom, term.factor * factor);
  constant += other.constant * factor;
}

void Form::divide(Wide divisor) {
  for (Term& term : terms) term.factor = floor_quotient(term.factor, divisor);
  constant = floor_quotient(constant, divisor);
}

void Form::wrap(Type type) {
  const int bits = type.bits();
  for (Term& term : terms) term.factor = wrap_signed(term.factor, bits);
  std::erase_if(terms, [](const Term& term) { return term.factor == 0; });
  constant = wrap_signed(constant, bits);
}

Form operator+(Form a, const Form& b) {
  a.add(b);
  return a;
}

Form operator-(Form a, const Form& b) {
  a.add(b, -1);
  return a;
}

Form operator+(Form form, Wide constant) {
  form.constant += constant;
  return form;
}

Form operator-(Form form, Wide constant) { return std::move(form) + -constant; }

Form operator*(Form form, Wide factor) {
  if (factor == 0) return {};
  for (Term& term : form.terms) term.factor *= factor;
  form.constant *= factor;
  return form;
}

Wide Atom::divisor(Op division) const {
  return is(division) && operands[1].is_constant() ? std::max<Wide>(operands[1].constant, 0) : 0;
}

std::vector<Term> written_order(const Form& form) {
  std::vector<Term> terms = form.terms;
  std::sort(terms.begin(), terms.end(), [](const Term& a, const Term& b) {
    if (a.atom->newest_variable != b.atom->newest_variable)
      return a.atom->newest_variable < b.atom->newest_variable;
    if (magnitude(a.factor) != magnitude(b.factor))
      return magnitude(a.factor) > magnitude(b.factor);
    return compare(a.atom->expr, b.atom->expr) < 0;
  });
  return terms;
}

Expr to_expr(const Form& form, Type type) {
  if (form.is_constant()) return number(type, form.constant);
  if (const Atom* atom = form.as_atom()) return multiple(*atom, 1, type);
  std::vector<Term> terms = written_order(form);
  // Starting with a positive term saves a negation.
  const auto positive =
      std::find_if(terms.begin(), terms.end(), [](const Term& term) { return term.factor > 0; });
  if (positive != terms.end()) std::rotate(terms.begin(), positive, positive + 1);

  Expr sum = multiple(*terms[0].atom, terms[0].factor, type);
  const auto append = [&](Wide sign, Expr part) {
    sum = node(type, sign < 0 ? Op::Sub : Op::Add, std::move(sum), std::move(part));
  };
  for (size_t i = 1; i < terms.size(); ++i)
    append(terms[i].factor, multiple(*terms[i].atom, magnitude(terms[i].factor), type));
  if (form.constant != 0) append(form.constant, number(type, magnitude(form.constant)));
  return sum;
}

}  // namespace tirc::ir::arith
