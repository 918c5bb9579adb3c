// The range and residue of each operation, from those of its operands.

#include <bit>

#include "ir/arith/context.h"

namespace tirc::ir::arith {
namespace {

// The smallest 2^k - 1 that is at least `value`.
Wide all_ones(Wide value) { return power_of_two(std::bit_width(static_cast<uint64_t>(value))) - 1; }

Summary wrapping(const Residue& residue, Type type) {
  return {.range = range_of(type), .residue = wrapped(residue, type), .exact = false};
}

Summary summarise_group(Context& context, const Atom& atom) {
  const Form& sum = atom.operands[0];
  if (!context.is_exact(sum, atom.type)) return wrapping(context.residue(sum), atom.type);
  return {context.range(sum), context.residue(sum), context.makeup(sum).is_index()};
}

Summary summarise_product(Context& context, const Atom& atom) {
  Summary product{.range = {1, 1}};
  Range fixed{1, 1};  // The product of the factors that are not open.
  bool wild = false, negative = false;
  for (const Form& factor : atom.operands) {
    const Range range = context.range(factor);
    const Residue residue = context.residue(factor);
    const Makeup makeup = context.makeup(factor);
    product.range = product.range * range;
    product.residue = &factor == atom.operands.data() ? residue : product.residue * residue;
    product.open |= makeup.open;
    wild |= makeup.wild || !context.is_exact(factor, atom.type);
    negative |= range.min < 0;
    if (!makeup.open) fixed = fixed * range;
  }
  if (!negative) product.range.min = std::max<Wide>(product.range.min, 0);
  product.open &= !wild && is_index_type(atom.type) && fixed.within(range_of(atom.type));
  if (product.open || product.range.within(range_of(atom.type))) return product;
  return wrapping(product.residue, atom.type);
}

// Dividing by zero is undefined, so a divisor that is not negative counts as positive.
Range quotient_range(const Range& a, const Range& b, bool rounds_down) {
  if (b.min < 0 || b.max == 0) return {-a.reach() - 1, a.reach()};
  const Wide least = std::max<Wide>(b.min, 1);
  const Range floor{floor_quotient(a.min, a.min < 0 ? least : b.max),
                    floor_quotient(a.max, a.max < 0 ? b.max : least)};
  return {floor.min, floor.max + (!rounds_down && floor.max < 0 ? 1 : 0)};
}

Range remainder_range(const Range& a, const Range& b, bool rounds_down) {
  const Wide largest = std::max<Wide>(b.reach() - 1, 0);
  if (!rounds_down)
    return {std::clamp<Wide>(a.min, -largest, 0), std::clamp<Wide>(a.max, 0, largest)};
  if (b.min < 0) return {b.min + 1, std::max<Wide>(b.max - 1, 0)};
  return {0, a.min < 0 ? largest : std::min(a.max, largest)};
}

Range bitwise_range(Op op, const Range& a, const Range& b) {
  if (op == Op::BitAnd && (a.min >= 0 || b.min >= 0))
    return {0, std::min(a.min >= 0 ? a.max : b.max, b.min >= 0 ? b.max : a.max)};
  const Range both = hull(a, b);
  const Wide ones = all_ones(std::max(both.max, -both.min - 1));
  if (both.min < 0) return {-ones - 1, ones};
  return {op == Op::BitOr ? std::max(a.min, b.min) : 0, std::min(ones, a.max + b.max)};
}

// The low bits that are known in both operands are known in the result.
Residue bitwise_residue(Op op, const Residue& a, const Residue& b) {
  const Wide known = gcd(gcd(a.modulus, b.modulus), kLargestFactor);
  if (op == Op::BitOr) return make_residue(known, a.remainder | b.remainder);
  if (op == Op::BitXor) return make_residue(known, a.remainder ^ b.remainder);
  const Wide zeros =
      std::max(gcd(a.alignment(), kLargestFactor), gcd(b.alignment(), kLargestFactor));
  return zeros > known ? Residue{zeros, 0} : make_residue(known, a.remainder & b.remainder);
}

Summary summarise_shift(const Atom& atom, const Summary& a, const Range& count) {
  if (!count.within({0, atom.type.bits() - 1})) {
    // Larger counts are undefined, but no machine makes a right shift grow.
    return {atom.op == Op::Shr && a.range.min >= 0 ? Range{0, a.range.max} : kEverything};
  }
  const Range scale{power_of_two(count.min), power_of_two(count.max)};
  if (atom.op == Op::Shr) return {quotient_range(a.range, scale, true)};
  return {a.range * scale, wrapped(a.residue * make_residue(scale.min, 0), atom.type)};
}

Summary summarise_unary(const Atom& atom, const Summary& a) {
  switch (atom.op) {
    case Op::Cast:
      return {a.range, wrapped(a.residue, atom.type)};
    case Op::Abs:
      return {{0, a.range.reach()}};
    case Op::BitNot:
      return {scaled(a.range, -1) +
              (atom.type.is_signed() ? Range{-1, -1}
                                     : Range{range_of(atom.type).max, range_of(atom.type).max})};
    default:
      return {{0, atom.type.bits()}};  // Popcount and Clz.
  }
}

Summary summarise_binary(const Atom& atom, const Summary& a, const Summary& b) {
  const Range &left = a.range, &right = b.range;
  switch (atom.op) {
    case Op::Div:
    case Op::FloorDiv: {
      const Wide divisor = atom.divisor(Op::FloorDiv);
      const bool keeps_residue = divisor != 0 && divides(divisor, a.residue.modulus);
      return {quotient_range(left, right, atom.op == Op::FloorDiv),
              keeps_residue ? Residue{a.residue.modulus / divisor, a.residue.remainder / divisor}
                            : Residue()};
    }
    case Op::Mod:
    case Op::FloorMod: {
      const Wide divisor = atom.divisor(atom.op);
      const Wide step = divisor != 0 ? divisor : b.residue.alignment();
      return {remainder_range(left, right, atom.op == Op::FloorMod),
              make_residue(gcd(a.residue.modulus, step), a.residue.remainder)};
    }
    case Op::Min:
      return {{std::min(left.min, right.min), std::min(left.max, right.max)},
              hull(a.residue, b.residue)};
    case Op::Max:
      return {{std::max(left.min, right.min), std::max(left.max, right.max)},
              hull(a.residue, b.residue)};
    case Op::Select:
      return {hull(left, right), hull(a.residue, b.residue)};
    case Op::Shl:
    case Op::Shr:
      return summarise_shift(atom, a, right);
    default:
      return {bitwise_range(atom.op, left, right), bitwise_residue(atom.op, a.residue, b.residue)};
  }
}

}  // namespace

Summary summarise_operation(Context& context, const Atom& atom) {
  if (atom.is(Op::Add)) return summarise_group(context, atom);
  if (atom.is(Op::Mul)) return summarise_product(context, atom);
  const Range limits = range_of(atom.type);
  Makeup makeup;
  const auto operand = [&](size_t index) {
    const Form& form = atom.operands[index];
    const Makeup own = context.makeup(form);
    makeup = {makeup.open || own.open, makeup.wild || own.wild};
    const Range range = context.range(form);
    return Summary{atom.op == Op::Cast ? range : intersect(limits, range), context.residue(form)};
  };
  Summary result = atom.operands.size() == 1 ? summarise_unary(atom, operand(0))
                                             : summarise_binary(atom, operand(0), operand(1));
  if (!result.range.within(limits)) return wrapping(result.residue, atom.type);
  result.open = makeup.is_index() && is_index_type(atom.type);
  return result;
}

}  // namespace tirc::ir::arith
