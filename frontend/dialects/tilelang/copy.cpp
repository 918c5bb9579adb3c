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

}  // namespace

ir::Copy pair_regions(Session& session, const Value& source, const Value& destination,
                      std::string_view what) {
  ir::Copy copy{to_region(session, source, "the source"),
                to_region(session, destination, "the destination")};
  if (as_element(source))
    extend_origin(session, copy.source, copy.destination.extents);
  else if (as_element(destination))
    extend_origin(session, copy.destination, copy.source.extents);

  const ir::Exprs from = without_ones(copy.source.extents);
  const ir::Exprs to = without_ones(copy.destination.extents);
  const auto refuse = [&](std::string_view reason) {
    session.refuse("{} from {} of `{}` to {} of `{}`: {}", what, describe(copy.source.extents),
                   copy.source.view.name(), describe(copy.destination.extents),
                   copy.destination.view.name(), reason);
  };
  if (from.size() != to.size()) refuse("the extents other than 1 do not pair up");

  Builder& builder = session.builder(what);
  const bool source_decides = nearness_to_registers(copy.source.view.space()) >=
                              nearness_to_registers(copy.destination.view.space());
  const bool are_whole = source.as<Buffer>() && destination.as<Buffer>();
  for (size_t dim = 0; dim < from.size(); ++dim) {
    if (are_whole && !builder.can_prove(ir::eq(from[dim], to[dim])))
      refuse("two whole buffers need equal shapes");
    if (!source_decides && builder.can_prove(ir::lt(to[dim], from[dim])))
      refuse("the destination is smaller than the source");
  }
  take_extents(source_decides ? copy.destination : copy.source, source_decides ? from : to);
  return copy;
}

}  // namespace tirc::tilelang
