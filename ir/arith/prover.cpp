#include "ir/arith/prover.h"

#include "ir/arith/algebra.h"

namespace tirc::ir::arith {
namespace {

// Most goals that reach the search are false, so it must give up quickly.
constexpr int kDeepestProof = 4;
constexpr int kMostSteps = 24;

// Eliminates one atom after another, as Fourier and Motzkin do, until ranges settle the goal.
class Search {
 public:
  explicit Search(Context& context) : context_(context) {}

  bool prove(Form goal, int depth) {
    // The goal skips values, so it is enough to stay above the negative one nearest to zero.
    const Residue residue = context_.residue(goal);
    goal.constant += residue.modulus - 1 - residue.remainder;
    const Range range = context_.range(goal);
    if (range.min >= 0) return true;
    if (range.max < 0 || depth == 0 || --steps_left_ < 0 || !goal.is_small()) return false;
    for (auto term = goal.terms.rbegin(); term != goal.terms.rend(); ++term)
      if (by_facts(goal, *term, depth) || by_structure(goal, *term, depth)) return true;
    return false;
  }

 private:
  // Subtracts a multiple of `fact`, which is not negative, that cancels `term`.
  bool eliminate(const Form& goal, const Term& term, const Form& fact, int depth) {
    const Wide factor = fact.factor_of(term.atom);
    if (factor == 0 || (factor > 0) != (term.factor > 0) || !fact.is_small()) return false;
    const Wide common = gcd(factor, term.factor), scale = magnitude(factor) / common;
    Form rest = goal * scale + (scale - 1);
    rest.add(fact - context_.residue(fact).remainder, -magnitude(term.factor) / common);
    return prove(std::move(rest), depth - 1);
  }

  bool by_facts(const Form& goal, const Term& term, int depth) {
    const std::vector<Form>& facts = context_.inequalities();
    return std::any_of(facts.rbegin(), facts.rend(),
                       [&](const Form& fact) { return eliminate(goal, term, fact, depth); });
  }

  bool by_structure(const Form& goal, const Term& term, int depth) {
    Atom* atom = term.atom;
    const bool positive = term.factor > 0;
    const auto operand = [&](int index) { return expand(context_, atom->operands[index]); };
    const auto using_fact = [&](const Form& fact) { return eliminate(goal, term, fact, depth); };
    if (const Wide divisor = atom->divisor(Op::FloorDiv)) {
      if (!says_more_than_range(goal, atom->operands[0])) return false;
      const Form remainder = operand(0) - Form(atom) * divisor;
      return using_fact(positive ? -remainder + (divisor - 1) : remainder);
    }
    if (atom->is(Op::FloorMod) && !positive && !atom->operands[1].is_constant())
      return context_.range(atom->operands[1]).min >= 0 && using_fact(operand(1) - Form(atom) - 1);
    if (!atom->is(Op::Min) && !atom->is(Op::Max)) return false;
    const auto with = [&](int index) {
      return using_fact((Form(atom) - operand(index)) * (positive ? 1 : -1));
    };
    return atom->is(Op::Min) == positive ? with(0) && with(1) : with(0) || with(1);
  }

  // False for the digits of a thread's index, which are in most goals and help few.
  bool says_more_than_range(const Form& goal, const Form& numerator) {
    if (numerator.terms.size() != 1) return true;
    Atom* atom = numerator.terms[0].atom;
    const Makeup makeup = context_.makeup(numerator);
    return makeup.open || makeup.wild || atom->known.definition || goal.factor_of(atom) != 0;
  }

  Context& context_;
  int steps_left_ = kMostSteps;
};

void narrow(Context& context, Atom* atom, const Range& range) {
  const Range old = context.summary(atom).range;
  if (old.within(range)) return;
  Knowledge known = atom->known;
  known.summary.range = intersect(old, range);
  context.set_knowledge(atom, std::move(known));
}

// Each term of a form that is not negative makes up for the most that the others can be.
void narrow_atoms(Context& context, const Form& form) {
  for (const auto [atom, factor] : form.terms) {
    Form others = form;
    others.add(atom, -factor);
    const Wide most = context.range(others).max;
    if (most == kEverything.max) continue;
    const Wide limit = floor_quotient(most, magnitude(factor));
    narrow(context, atom,
           factor > 0 ? Range{-limit, kEverything.max} : Range{kEverything.min, limit});
  }
}

// A bound on x // c is a bound on x.
void bound_numerator(Context& context, const Form& form) {
  const auto [atom, factor] = form.terms[0];
  const Wide divisor = atom->divisor(Op::FloorDiv);
  if (divisor == 0 || divisor > kLargestFactor) return;
  const Range range = context.summary(atom).range;
  const Form& numerator = atom->operands[0];
  assume_nonnegative(context, factor > 0 ? numerator - range.min * divisor
                                         : -numerator + ((range.max + 1) * divisor - 1));
}

// x % c == r gives the residue of x.
void learn_residue(Context& context, const Atom& remainder, Wide value) {
  const Wide modulus = std::max(remainder.divisor(Op::FloorMod), remainder.divisor(Op::Mod));
  if (modulus == 0) return;
  const Form& number = remainder.operands[0];
  if (number.terms.size() != 1 || magnitude(number.terms[0].factor) != 1) return;
  const auto [atom, sign] = number.terms[0];
  Knowledge known = atom->known;
  known.summary.residue =
      intersect(known.summary.residue, make_residue(modulus, (value - number.constant) * sign));
  context.set_knowledge(atom, std::move(known));
}

}  // namespace

bool prove_nonnegative(Context& context, const Form& form) {
  const Range range = context.range(form);
  if (range.min >= 0 || range.max < 0) return range.min >= 0;
  return Search(context).prove(expand(context, form), kDeepestProof);
}

Range best_range(Context& context, const Form& form) {
  const Form expanded = expand(context, form);
  Range range = intersect(context.range(form), context.range(expanded));
  for (const Form& fact : context.inequalities()) {
    const auto shared = [&](const Term& term) { return expanded.factor_of(term.atom) != 0; };
    if (!std::all_of(fact.terms.begin(), fact.terms.end(), shared)) continue;
    range =
        intersect(range, {context.range(expanded - fact).min, context.range(expanded + fact).max});
  }
  if (range.min < 0 && prove_nonnegative(context, form)) range = intersect(range, {0, range.max});
  return tighten(range, context.residue(form));
}

void assume_nonnegative(Context& context, const Form& form) {
  if (form.reads_memory() || context.range(form).min >= 0) return;
  Form fact = expand(context, form);
  if (fact != form) narrow_atoms(context, form);
  if (fact.is_constant()) return;
  fact.constant -= context.residue(fact).remainder;

  narrow_atoms(context, fact);
  if (fact.terms.size() == 1)
    bound_numerator(context, fact);
  else
    context.add_inequality(std::move(fact));
}

void assume_zero(Context& context, const Form& form) {
  if (form.reads_memory()) return;
  if (form.terms.size() == 1) {
    const auto [atom, factor] = form.terms[0];
    learn_residue(context, *atom, -form.constant / factor);
  }
  assume_nonnegative(context, form);
  assume_nonnegative(context, -form);
}

}  // namespace tirc::ir::arith
