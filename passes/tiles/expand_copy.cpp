#include "passes/tiles/expand_copy.h"

#include <algorithm>
#include <array>

#include "passes/analysis/accesses.h"
#include "passes/analysis/addressing.h"
#include "passes/analysis/uniformity.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

// What each thread holds of a tensor that moves at once, and of a piece of a longer move.
constexpr int64_t kMostHeldElements = 128, kPieceElements = 16;

// An atomic that all threads aim at one region updates each element once, whatever its source.
bool adds_once(const Copy& copy, const Site& site) {
  if (!info(copy.op).traits.atomic) return false;
  const Uniformity uniformity(site.kernel());
  const std::span<const Stmt> owners = site.device_owners();
  return uniformity.is_uniform(address(copy.destination.view, copy.destination.origin)) &&
         std::none_of(owners.begin(), owners.end(),
                      [&](const Stmt& owner) { return uniformity.diverges(owner); });
}

Stmt as_loop(const Copy& copy, const Location& location, Site& site) {
  const Stmt loop = copy_as_loop(copy, location, site);
  const bool is_own = copy.destination.view.space() == Space::Local ||
                      (copy.source.view.space() == Space::Local && !adds_once(copy, site));
  return is_own ? in_each_thread(loop) : loop;
}

// The bytes from a region's first element to just past its last.
std::pair<Expr, Expr> byte_range(const Region& region) {
  Exprs last = region.origin;
  for (size_t dim = 0; dim < last.size(); ++dim) last[dim] = last[dim] + region.extents[dim] - 1;
  const int bytes = region.view.type.bytes();
  return {logical_offset(region.view, region.origin, kInt64) * bytes,
          (logical_offset(region.view, last, kInt64) + 1) * bytes};
}

// Holds if no element that the copy writes is read for another. Within one view, only then.
Expr needs_no_order(const Region& a, const Region& b) {
  if (!equal(a.view, b.view)) {
    const auto [a_begin, a_end] = byte_range(a);
    const auto [b_begin, b_end] = byte_range(b);
    return logical_or(le(a_end, b_begin), le(b_end, a_begin));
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

// Whether the destination is the source moved within one view, alike for all threads.
bool is_shift(const Copy& copy, const Site& site) {
  const Region &from = copy.source, &to = copy.destination;
  if (!equal(from.view, to.view) || spanned_dims(from) != spanned_dims(to)) return false;
  const Uniformity uniformity(site.kernel());
  return std::ranges::all_of(std::array{from, to}, [&](const Region& side) {
    return uniformity.is_uniform(address(side.view, side.origin)) &&
           uniformity.is_uniform(address(side.view, side.extents));
  });
}

// Each dimension starts at the end that it moves towards, so a piece overwrites only what was read.
Stmt shift_in_pieces(Copy copy, const Location& at, Site& site) {
  Region &from = copy.source, &to = copy.destination;
  const Exprs extents = as_ints(from.extents) ? from.extents : to.extents;
  Shape sides(extents.size());
  std::vector<For> loops;
  int64_t room = kPieceElements * site.thread_count();
  for (size_t dim = extents.size(); dim-- > 0;) {
    const Expr extent = cast(kInt32, extents[dim]);
    const int64_t side = std::clamp<int64_t>(site.analyzer().bounds(extent).max, 1, room);
    sides[dim] = side;
    room /= side;
    if (is_int(extent, 1)) continue;
    const For& loop = loops.emplace_back(For{Var("piece", kInt32), ceildiv(extent, int32(side))});
    const Expr start =
        select(le(to.origin[dim], from.origin[dim]), loop.var, loop.extent - 1 - loop.var) * side;
    for (Region* region : {&from, &to}) {
      region->origin[dim] = region->origin[dim] + start;
      region->extents[dim] = side == 1 ? int32(1) : minimum(int32(side), extent - start);
    }
  }
  Stmts body;
  Region held = whole_region(allocate_temporary(body, from.view.name() + "_moved", Space::Fragment,
                                                from.view.type, sides, at));
  held.extents = from.extents;
  body.push_back(copy_as_loop({from, held}, at, site));
  body.push_back(copy_as_loop({held, to, copy.op}, at, site));
  Stmt nest = seq(body);
  for (For& loop : loops) {
    loop.body = nest;
    nest = {loop, at};
  }
  return nest;
}

// All of the source is read before any of the destination is written.
Stmt copy_within_storage(const Stmt& stmt, Site& site, Diagnostics& diagnostics) {
  Copy copy = *stmt.as<Copy>();
  const Location& at = stmt.location();
  const Storage storage = copy.source.view.storage;
  const Space space = storage->space, registers = space == Space::Local ? space : Space::Fragment;
  const Expr safe = site.analyzer().simplify(needs_no_order(copy.source, copy.destination));
  const std::optional<Shape> shape = as_ints(spanned_extents(copy.source));
  if ((shape && shape->empty()) || (space != Space::Fragment && site.analyzer().can_prove(safe)))
    return as_loop(copy, at, site);

  Stmts stmts;
  if (shape && (space != Space::Global ||
                element_count(*shape) <= kMostHeldElements * site.thread_count())) {
    const Region held = whole_region(allocate_temporary(stmts, storage->name + "_moved", registers,
                                                        copy.source.view.type, *shape, at));
    stmts.push_back(as_loop({copy.source, held}, at, site));
    copy.source = held;
  } else if (space == registers) {
    copy.source.view.storage = snapshot(stmts, storage, at, site);
  } else if (is_shift(copy, site)) {
    return stmt.with(If{safe, as_loop(copy, at, site), shift_in_pieces(copy, at, site)});
  } else if (equal(copy.source.view, copy.destination.view)) {
    stmts.push_back(stmt.with(Assert{safe, "the regions of this copy overlap"}));
  } else {
    diagnostics.warning(
        at, fmt::format("both sides of this copy are views of '{}', and it is too long to "
                        "pass through registers, so they must not overlap",
                        storage->name));
  }
  stmts.push_back(as_loop(copy, at, site));
  return seq(stmts);
}

}  // namespace

Stmt expand_copy(const Stmt& stmt, Site& site, const PassContext& context) {
  const Copy& copy = *stmt.as<Copy>();
  const Space from = copy.source.view.space(), to = copy.destination.view.space();
  if (!info(copy.op).traits.atomic && ((from == Space::Global && to == Space::Shared) ||
                                       (from == Space::Shared && to == Space::Global)))
    return {};
  return copy.source.view.storage == copy.destination.view.storage
             ? copy_within_storage(stmt, site, context.diagnostics)
             : as_loop(copy, stmt.location(), site);
}

}  // namespace tirc::passes
