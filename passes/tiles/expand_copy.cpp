#include "passes/tiles/expand_copy.h"

#include <algorithm>

#include "passes/analysis/accesses.h"
#include "passes/analysis/addressing.h"
#include "passes/analysis/uniformity.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

bool may_overlap(const Copy& copy) {
  return copy.source.view.storage == copy.destination.view.storage &&
         copy.source.view.space() != Space::Local;
}

// An atomic that all threads aim at one region updates each element once, whatever its source.
bool adds_once(const Copy& copy, const Site& site) {
  if (!info(copy.op).traits.atomic) return false;
  const Uniformity uniformity(site.kernel());
  const std::span<const Stmt> owners = site.device_owners();
  return uniformity.is_uniform(address(copy.destination.view, copy.destination.origin)) &&
         std::none_of(owners.begin(), owners.end(),
                      [&](const Stmt& owner) { return uniformity.diverges(owner); });
}

}  // namespace

Stmt expand_copy(const Copy& copy, const Location& location, Site& site) {
  const Space from = copy.source.view.space(), to = copy.destination.view.space();
  if (!info(copy.op).traits.atomic && ((from == Space::Global && to == Space::Shared) ||
                                       (from == Space::Shared && to == Space::Global)))
    return {};
  // All of the source is read before any of the destination is written.
  if (const auto shape = as_ints(spanned_extents(copy.source));
      shape && !shape->empty() && may_overlap(copy) && from != Space::Global) {
    Stmts stmts;
    const Region held =
        whole_region(allocate_temporary(stmts, copy.source.view.name() + "_moved", Space::Fragment,
                                        copy.source.view.type, *shape, location));
    stmts.push_back(copy_as_loop({copy.source, held}, location, site));
    stmts.push_back(copy_as_loop({held, copy.destination, copy.op}, location, site));
    return seq(stmts);
  }
  Stmt loop = copy_as_loop(copy, location, site);
  const bool is_own = (from == Space::Local && !adds_once(copy, site)) || to == Space::Local;
  return is_own ? in_each_thread(loop) : loop;
}

}  // namespace tirc::passes
