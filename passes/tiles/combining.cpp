#include "passes/tiles/combining.h"

#include <bit>
#include <limits>

#include "passes/analysis/thread_layouts.h"

namespace tirc::passes {

Expr identity_of(Op combine, Type type) {
  const double infinity = std::numeric_limits<double>::infinity();
  if (type.is_float()) {
    if (combine == Op::Min || combine == Op::Max)
      return float_constant(type, std::numeric_limits<double>::quiet_NaN());
    if (combine == Op::MinNan || combine == Op::MaxNan)
      return float_constant(type, combine == Op::MinNan ? infinity : -infinity);
    return float_constant(type, combine == Op::Mul ? 1.0 : -0.0);
  }
  const uint64_t lowest = type.is_signed() ? uint64_t{1} << (type.bits() - 1) : 0;
  switch (combine) {
    case Op::Max:
      return constant(type, lowest);
    case Op::Min:
      return constant(type, lowest - 1);
    case Op::Mul:
    case Op::And:
      return constant(type, 1);
    case Op::BitAnd:
      return constant(type, -1);
    default:
      return constant(type, 0);
  }
}

bool within_warp(int64_t place, const Site& site) {
  return site.thread_count() % kWarpSize == 0 && place < kWarpSize &&
         std::has_single_bit<uint64_t>(place);
}

Expr term_in_slot(const View& fragment, int64_t slot, int dim, Op combine, const Site& site) {
  const Layout& layout = *site.layout(fragment.storage);
  Expr term = load(fragment, slot_indices(layout, slot));
  if (layout.padded_extent(dim) == layout.shape[dim]) return term;
  return select(lt(layout.coordinates(site.thread_index(), int32(slot))[dim], layout.shape[dim]),
                term, identity_of(combine, term.type()));
}

Expr from_partner(const Expr& value, int64_t place) {
  return call(Op::ShuffleXor, {int32(-1), value, int32(place), int32(kWarpSize)});
}

}  // namespace tirc::passes
