// The binary operations that are not part of the canonical form, as a table of rewrite rules.

#include "ir/arith/algebra.h"
#include "ir/arith/prover.h"

namespace tirc::ir::arith {
namespace {

struct Operands {
  Context& context;
  Type type;
  const Form& a;
  const Form& b;
};

// Side conditions.

bool always(const Operands& /*x*/) { return true; }
bool same(const Operands& x) { return x.a == x.b; }
bool ordered(const Operands& x) { return prove_nonnegative(x.context, x.b - x.a); }
bool b_is_zero(const Operands& x) { return x.b.is(0); }
bool a_is_zero(const Operands& x) { return x.a.is(0); }

bool signs_agree(const Operands& x) {
  return prove_nonnegative(x.context, x.a) && prove_nonnegative(x.context, x.b);
}

// Bit twiddling on data stays as its author wrote it.
bool a_is_tame(const Operands& x) { return !x.context.makeup(x.a).wild; }

bool b_is_count(const Operands& x) {
  return x.b.is_constant() && x.b.constant >= 0 && x.b.constant < x.type.bits() - 1;
}

bool shift_divides(const Operands& x) { return b_is_count(x) && a_is_tame(x); }

// Shifting bits out is deliberate, so this never rests on the assumption of no overflow.
bool shift_multiplies(const Operands& x) {
  return b_is_count(x) &&
         scaled(x.context.range(x.a), power_of_two(x.b.constant)).within(range_of(x.type));
}

bool b_is_low_mask(const Operands& x) {
  const Wide mask = x.b.constant;
  return x.b.is_constant() && mask > 0 && (mask & (mask + 1)) == 0 && mask < range_of(x.type).max &&
         a_is_tame(x);
}

// Every bit of b lies below the lowest of a.
bool disjoint(const Operands& x) {
  const Wide unit = gcd(x.context.residue(x.a).alignment(), kLargestFactor);
  return a_is_tame(x) && x.context.range(x.b).within({0, unit - 1});
}

// a is `op` of b and something else.
template <Op kOp>
bool a_has_b(const Operands& x) {
  const Atom* atom = x.a.as_atom();
  return atom && atom->is(kOp) && (atom->operands[0] == x.b || atom->operands[1] == x.b);
}

// Results.

Form zero(const Operands& /*x*/) { return {}; }
Form first(const Operands& x) { return x.a; }
Form second(const Operands& x) { return x.b; }
Form sum(const Operands& x) { return x.a + x.b; }
Form quotient(const Operands& x) { return divide(x.context, Op::FloorDiv, x.a, x.b, x.type); }
Form remainder(const Operands& x) { return divide(x.context, Op::FloorMod, x.a, x.b, x.type); }
Form raised(const Operands& x) { return x.a * power_of_two(x.b.constant); }
Form masked(const Operands& x) { return floor_mod(x.context, x.a, x.b.constant + 1, x.type); }

Form lowered(const Operands& x) {
  return floor_div(x.context, x.a, power_of_two(x.b.constant), x.type);
}

Form rest_of_a(const Operands& x) {
  const std::vector<Form>& operands = x.a.as_atom()->operands;
  return operands[operands[0] == x.b ? 1 : 0];
}

struct Rule {
  Op op;
  bool (*when)(const Operands&);
  Form (*result)(const Operands&);
};

// The first that applies wins. Those of a commutative operation are tried both ways round.
constexpr Rule kRules[] = {
    {Op::FloorDiv, always, quotient},
    {Op::FloorMod, always, remainder},
    {Op::Div, signs_agree, quotient},
    {Op::Mod, signs_agree, remainder},
    {Op::Min, ordered, first},
    {Op::Max, ordered, second},
    {Op::Shl, b_is_zero, first},
    {Op::Shl, a_is_zero, zero},
    {Op::Shl, shift_multiplies, raised},  // a << 3 = a * 8
    {Op::Shr, b_is_zero, first},
    {Op::Shr, shift_divides, lowered},  // a >> 3 = a // 8
    {Op::BitAnd, b_is_zero, zero},
    {Op::BitAnd, same, first},
    {Op::BitAnd, b_is_low_mask, masked},  // a & 7 = a % 8
    {Op::BitAnd, disjoint, zero},
    {Op::BitOr, b_is_zero, first},
    {Op::BitOr, same, first},
    {Op::BitOr, disjoint, sum},  // a * 8 | b % 8 = a * 8 + b % 8
    {Op::BitXor, b_is_zero, first},
    {Op::BitXor, same, zero},
    {Op::BitXor, disjoint, sum},
    {Op::BitXor, a_has_b<Op::BitXor>, rest_of_a},  // (c ^ b) ^ b = c
};

bool commutes(Op op) {
  return op == Op::Min || op == Op::Max || op == Op::BitAnd || op == Op::BitOr || op == Op::BitXor;
}

// A constant goes last.
bool precedes(const Form& a, const Form& b, Type type) {
  if (a.is_constant() != b.is_constant()) return b.is_constant();
  return compare(to_expr(a, type), to_expr(b, type)) < 0;
}

}  // namespace

Form apply_rules(Context& context, Op op, Type type, Form a, Form b) {
  const Operands forward{context, type, a, b}, backward{context, type, b, a};
  for (const Rule& rule : kRules) {
    if (rule.op != op) continue;
    if (rule.when(forward)) return rule.result(forward);
    if (commutes(op) && rule.when(backward)) return rule.result(backward);
  }
  if (commutes(op) && precedes(b, a, type)) std::swap(a, b);
  return context.make(op, type, {std::move(a), std::move(b)});
}

}  // namespace tirc::ir::arith
