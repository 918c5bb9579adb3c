// Moves a region onto one that it overlaps, as memmove does, but for any two regions whose
// addresses rise in row-major order: a shift, a row onto a column, a tensor onto a reshaped view.
//
// Element i is read at src(i) and written at dst(i). It *rises* if dst(i) >= src(i).
//   1. Writing i destroys the source of that j for which src(j) = dst(i).
//   2. If i rises then j >= i, since src rises with the index; so dst(j) >= dst(i) = src(j), and j
//      rises too. Likewise an element that falls destroys only an earlier one that falls.
//   3. So a forward sweep over those that fall and a backward sweep over those that rise both read
//      each element before it is destroyed. A sweep goes in pieces, each read whole into registers.
//   4. Between types of two widths, addresses count in the wider. An element that stays in place
//      goes with the last sweep, or with the first if several are written to that place.
//   5. An element whose source is out of range has no address. It reads nothing, so it goes last.
//
// Copying row 1 of a 3x3 matrix to column 1 reads 3, 4, 5 and writes 1, 4, 7. The forward sweep
// moves 3 to 1; the backward one moves 5 to 7, then 4 to 4.
#include "passes/tiles/overlapping_copy.h"

#include <ranges>

#include <algorithm>

#include "passes/analysis/addressing.h"
#include "passes/analysis/uniformity.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

// What each thread holds of a piece.
constexpr int64_t kPieceElements = 16;

int element_bits(const View& view) { return view.type.bits() * view.type.lanes; }

bool is_within_one_view(const Copy& copy) { return equal(copy.source.view, copy.destination.view); }

Exprs extents_of(const Copy& copy) {
  return spanned_extents(as_ints(copy.source.extents) ? copy.source : copy.destination);
}

// Where an element of one side lies, in a measure that both sides share. Within one view any
// numbering will do, whatever its strides.
Expr position(const Copy& copy, const View& view, const Exprs& indices) {
  if (is_within_one_view(copy))
    return logical_offset({view.storage, view.type, view.shape}, indices, kInt64);
  const int unit = std::max(element_bits(copy.source.view), element_bits(copy.destination.view));
  Expr bits = logical_offset(view, indices, kInt64) * element_bits(view);
  if (copy.source.view.storage != copy.destination.view.storage) {
    const Expr start = address(whole(view.storage), Exprs(view.storage->shape.size(), int32(0)));
    bits = bits + reinterpret(kInt64, call(kPointer, Op::ReadPointer, {start})) * 8;
  }
  return bits / unit;
}

// Of the first and the last element.
std::pair<Expr, Expr> span(const Copy& copy, const Region& region) {
  Exprs last = region.origin;
  for (size_t dim = 0; dim < last.size(); ++dim) last[dim] = last[dim] + region.extents[dim] - 1;
  return {position(copy, region.view, region.origin), position(copy, region.view, last)};
}

bool addresses_rise(const Region& region, Analyzer& analyzer) {
  if (region.view.strides.empty()) return true;
  const std::vector<int> dims = spanned_dims(region);
  Expr inner = int32(0);
  for (const auto& dim : std::views::reverse(dims)) {
    if (!analyzer.can_prove(le(inner, region.view.strides[dim]))) return false;
    inner = cast(kInt64, region.view.strides[dim]) * region.extents[dim];
  }
  return true;
}

bool is_uniform(const Exprs& exprs, const Site& site) {
  const Uniformity uniformity(site.kernel());
  return std::ranges::all_of(exprs, [&](const Expr& each) { return uniformity.is_uniform(each); });
}

// Says which elements to write, given their offsets from the origins of a piece.
using Filter = FunctionRef<Expr(const Copy& piece, const Exprs& offsets)>;

Stmt filtered(const Stmt& stmt, const Copy& piece, Filter filter) {
  Parallel loop = *stmt.as<Parallel>();
  const Exprs offsets(loop.vars.begin(), loop.vars.begin() + spanned_dims(piece.source).size());
  loop.body = when(filter(piece, offsets), loop.body);
  return stmt.with(loop);
}

Stmt sweep(Copy piece, bool backward, Filter filter, const Location& at, Site& site) {
  const Exprs extents = extents_of(piece);
  const std::vector<int> from = spanned_dims(piece.source), to = spanned_dims(piece.destination);
  Shape sides(extents.size());
  Exprs lengths(extents.size());
  std::vector<For> loops;
  int64_t room = kPieceElements * site.thread_count();
  for (size_t dim = extents.size(); dim-- > 0;) {
    const Expr extent = cast(kInt32, extents[dim]);
    const int64_t side = std::clamp<int64_t>(site.analyzer().bounds(extent).max, 1, room);
    sides[dim] = side;
    room /= side;
    const For& loop = loops.emplace_back(For{Var("piece", kInt32), ceildiv(extent, int32(side))});
    const Expr start = (backward ? loop.extent - 1 - loop.var : Expr(loop.var)) * side;
    lengths[dim] = side == 1 ? int32(1) : minimum(int32(side), extent - start);
    for (const auto& [region, own] :
         {std::pair(&piece.source, from[dim]), {&piece.destination, to[dim]}}) {
      region->origin[own] = region->origin[own] + start;
      region->extents[own] = lengths[dim];
    }
  }
  const View& source = piece.source.view;
  Stmts body;
  Copy write = piece;
  write.source = whole_region(
      allocate_temporary(body, source.name() + "_moved", Space::Fragment, source.type, sides, at));
  write.source.extents = lengths;
  body.push_back(copy_as_loop({piece.source, write.source}, at, site));
  body.push_back(filtered(copy_as_loop(write, at, site), piece, filter));
  Stmt nest = seq(body);
  for (For& loop : loops) {
    loop.body = nest;
    nest = {loop, at};
  }
  return nest;
}

// From where an element is read to where it is written.
Expr distance(const Copy& copy, const Exprs& offsets) {
  return position(copy, copy.destination.view, element_of(copy.destination, offsets)) -
         position(copy, copy.source.view, element_of(copy.source, offsets));
}

Expr rises(const Copy& copy, const Expr& distance) {
  const bool narrows = element_bits(copy.destination.view) < element_bits(copy.source.view);
  return le(narrows ? 1 : 0, distance);
}

// Null unless all elements move equally far, and all threads agree on that.
Expr common_distance(const Copy& copy, Site& site) {
  Exprs offsets;
  while (offsets.size() < extents_of(copy).size()) offsets.push_back(Var("i", kInt64));
  const Expr common = site.analyzer().simplify(distance(copy, offsets));
  const bool varies =
      std::ranges::any_of(offsets, [&](const Expr& each) { return uses(common, Var(each)); });
  return varies || !is_uniform({common}, site) ? Expr() : common;
}

}  // namespace

Expr needs_no_order(const Copy& copy) {
  const Region &a = copy.source, &b = copy.destination;
  if (!is_within_one_view(copy)) {
    const auto [a_first, a_last] = span(copy, a);
    const auto [b_first, b_last] = span(copy, b);
    return logical_or(lt(a_last, b_first), lt(b_last, a_first));
  }
  Expr apart = boolean(false), same = boolean(true);
  for (size_t dim = 0; dim < a.origin.size(); ++dim) {
    const Expr &a_begin = a.origin[dim], &b_begin = b.origin[dim];
    const Expr end = minimum(a_begin + a.extents[dim], b_begin + b.extents[dim]);
    apart = logical_or(apart, le(end, maximum(a_begin, b_begin)));
    same = logical_and(same, logical_and(eq(a_begin, b_begin), eq(a.extents[dim], b.extents[dim])));
  }
  return logical_or(apart, same);
}

bool can_sweep(const Copy& copy, Site& site) {
  // Barriers stand between the pieces, so all threads must count them alike.
  return is_uniform(extents_of(copy), site) &&
         (is_within_one_view(copy) || (addresses_rise(copy.source, site.analyzer()) &&
                                       addresses_rise(copy.destination, site.analyzer())));
}

Stmt copy_in_sweeps(const Copy& copy, const Location& at, Site& site) {
  const auto has_source = [&](const Copy& piece, const Exprs& offsets) {
    return in_bounds(piece.source.view, element_of(piece.source, offsets), site.analyzer());
  };
  const Expr common = common_distance(copy, site);
  const auto one_way = [&](bool backward) {
    const auto takes_part = [&](const Expr& distance) {
      return backward ? rises(copy, distance) : logical_not(rises(copy, distance));
    };
    const auto filter = [&](const Copy& piece, const Exprs& offsets) {
      return logical_and(has_source(piece, offsets),
                         common ? boolean(true) : takes_part(distance(piece, offsets)));
    };
    return when(common ? takes_part(common) : boolean(true),
                sweep(copy, backward, filter, at, site));
  };
  const auto lacks_source = [&](const Copy& all, const Exprs& offsets) {
    return logical_not(has_source(all, offsets));
  };
  const Stmt ordered = seq(
      {one_way(false), one_way(true), filtered(copy_as_loop(copy, at, site), copy, lacks_source)});
  const Expr safe = site.analyzer().simplify(needs_no_order(copy));
  return is_uniform({safe}, site) ? Stmt(If{safe, copy_as_loop(copy, at, site), ordered}, at)
                                  : ordered;
}

}  // namespace tirc::passes
