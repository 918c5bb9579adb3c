#include "frontend/dialects/tilelang/copy.h"

#include <algorithm>

#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/builder.h"
#include "ir/builder.h"

namespace tirc::tilelang {
namespace {

int nearness_to_registers(ir::Space space) {
  if (space == ir::Space::Global) return 0;
  return space == ir::Space::Shared ? 1 : 2;
}

void extend_origin(Session& session, ir::Region& origin, ir::Exprs extents) {
  while (extents.size() > origin.extents.size()) {
    const auto one = std::find_if(extents.begin(), extents.end(),
                                  [](const ir::Expr& extent) { return ir::is_int(extent, 1); });
    if (one == extents.end())
      session.refuse("a region of {} does not fit the {} dimension(s) of `{}`", describe(extents),
                     origin.extents.size(), origin.view.name());
    extents.erase(one);
  }
  std::copy_backward(extents.begin(), extents.end(), origin.extents.end());
}

void take_extents(ir::Region& region, const ir::Exprs& extents) {
  auto next = extents.begin();
  for (ir::Expr& extent : region.extents)
    if (!ir::is_int(extent, 1)) extent = *next++;
}

// How many of `wanted` elements along `dim` go to the destination. Where its slice ends with the
// buffer, the buffer's own mask serves, and the extent can stay constant.
ir::Expr fitting(Builder& builder, const ir::Region& destination, size_t dim,
                 const ir::Expr& wanted) {
  const ir::Expr& room = destination.extents[dim];
  const ir::Expr to_end = destination.view.shape[dim] - destination.origin[dim];
  if (builder.can_prove(ir::le(wanted, room)) ||
      builder.can_prove(ir::le(ir::minimum(wanted, to_end), room)))
    return wanted;
  return builder.snapshot(builder.simplify(ir::minimum(wanted, room)), "extent");
}

// Against an extent of 1, one that is known only at run time counts as 1. Gives the condition that
// there is anything to copy.
ir::Expr match_ones(Builder& builder, ir::Copy& copy, bool source_decides) {
  ir::Exprs &from = copy.source.extents, &to = copy.destination.extents;
  ir::Expr has_element = ir::boolean(true);
  for (size_t back = 1; back <= std::min(from.size(), to.size()); ++back) {
    const size_t dim = to.size() - back, sources = without_ones(from).size();
    const size_t destinations = without_ones(to).size();
    ir::Expr &read = from[from.size() - back], &written = to[dim];
    if (sources > destinations && ir::is_int(written, 1) && !ir::as_int(read)) {
      if (source_decides) has_element = ir::logical_and(has_element, ir::lt(0, read));
      read = ir::int32(1);
    } else if (sources < destinations && ir::is_int(read, 1) && !ir::as_int(written)) {
      const ir::Expr count = fitting(builder, copy.destination, dim, read);
      has_element = ir::logical_and(has_element, ir::lt(0, count));
      written = ir::int32(1);
    }
  }
  return has_element;
}

// Moves the region past the end of its buffer unless `condition` holds.
void mask(ir::Region& region, const ir::Expr& condition) {
  if (region.origin.empty()) return;
  const ir::Expr end = ir::maximum(region.view.shape.back(), region.origin.back());
  region.origin.back() = ir::select(condition, ir::cast(end.type(), region.origin.back()), end);
}

}  // namespace

ir::Copy pair_regions(Session& session, const Value& source, const Value& destination,
                      std::string_view what) {
  ir::Copy copy{to_region(session, source, "the source"),
                to_region(session, destination, "the destination")};
  if (as_element(source))
    extend_origin(session, copy.source, copy.destination.extents);
  else if (as_element(destination))
    extend_origin(session, copy.destination, copy.source.extents);

  Builder& builder = session.builder(what);
  const bool source_decides = nearness_to_registers(copy.source.view.space()) >=
                              nearness_to_registers(copy.destination.view.space());
  const bool are_whole = source.as<Buffer>() && destination.as<Buffer>();
  if (!are_whole)
    if (const ir::Expr has_element = match_ones(builder, copy, source_decides);
        !builder.can_prove(has_element))
      mask(copy.destination, has_element);

  const ir::Exprs from = without_ones(copy.source.extents);
  const ir::Exprs to = without_ones(copy.destination.extents);
  const auto refuse = [&](std::string_view reason) {
    session.refuse("{} from {} of `{}` to {} of `{}`: {}", what, describe(copy.source.extents),
                   copy.source.view.name(), describe(copy.destination.extents),
                   copy.destination.view.name(), reason);
  };
  if (from.size() != to.size()) refuse("the extents other than 1 do not pair up");
  for (size_t dim = 0; dim < from.size(); ++dim) {
    if (are_whole && !builder.can_prove(ir::eq(from[dim], to[dim])))
      refuse("two whole buffers need equal shapes");
    if (!source_decides && builder.can_prove(ir::lt(to[dim], from[dim])))
      refuse("the destination is smaller than the source");
  }
  ir::Exprs extents;
  for (size_t dim = 0; dim < copy.destination.extents.size(); ++dim)
    if (const ir::Expr& own = copy.destination.extents[dim]; !ir::is_int(own, 1))
      extents.push_back(
          source_decides ? fitting(builder, copy.destination, dim, from[extents.size()]) : own);
  take_extents(copy.source, extents);
  take_extents(copy.destination, extents);
  return copy;
}

}  // namespace tirc::tilelang
