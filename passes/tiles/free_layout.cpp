#include "passes/tiles/free_layout.h"

#include <algorithm>

#include "passes/analysis/accesses.h"
#include "passes/analysis/addressing.h"
#include "passes/analysis/thread_layouts.h"

namespace tirc::passes {
namespace {

// A thread's run may be longer than one access to the widest type, but not by more than this.
constexpr int kLongestRunBytes = 32;

struct Direction {
  int weight = 0;  // How much it matters that neighbouring threads differ along it.
  int run = 1;
  int widest_element = 1;
};

Direction weigh(const Parallel& loop, int dim, Site& site) {
  const Var& var = loop.vars[dim];
  Direction direction;
  for_each_access(loop.body, [&](const Access& access) {
    const Space space = access.view.space();
    if (space != Space::Global && space != Space::Shared) return;
    if (!has_unit_stride(access.view, access.indices, var, site.analyzer())) return;
    direction.weight += (space == Space::Global ? 16 : 1) * (access.writes ? 2 : 1);
    const Exprs start = substitute(access.indices, {{var.id(), int32(0)}});
    // Only global atomics have vector forms.
    if (access.traits.atomic && space == Space::Shared) return;
    direction.run =
        std::max(direction.run, access_width(access.view, start, *as_int(loop.extents[dim]), site));
    direction.widest_element = std::max(direction.widest_element, access.view.type.bytes());
  });
  direction.run = std::max(1, std::min(direction.run, kLongestRunBytes / direction.widest_element));
  return direction;
}

// Whether the kernel reduces a tile of this shape along `dim`, extents of 1 aside.
bool is_reduced(const Shape& shape, int dim, const Stmt& kernel) {
  const auto outline = [](const Shape& extents, int along) {
    return Shape{element_count(Shape(extents.begin(), extents.begin() + along)), extents[along],
                 element_count(extents)};
  };
  return contains(kernel, [&](const Stmt& stmt) {
    const auto* reduce = stmt.as<Reduce>();
    return reduce && outline(*as_ints(reduce->source.extents), reduce->dim) == outline(shape, dim);
  });
}

// A short line is reduced sooner by few threads. They must still read whole lines of the cache, and
// hold little of any fragment that is as long as the line. 0 for a long one.
int lanes_for_line(int64_t length, int run_bytes) {
  constexpr int64_t kCacheLineBytes = 128, kFewestLanes = 8, kLongestShare = 32;
  if (length > kLongestShare * kWarpSize) return 0;
  return std::max({kCacheLineBytes / run_bytes, kFewestLanes, length / kLongestShare});
}

}  // namespace

Layout free_layout(const Parallel& loop, bool vectorize, Site& site) {
  const Shape shape = *as_ints(loop.extents);
  const Analyzer::Scope scope(site.analyzer());
  for (size_t dim = 0; dim < shape.size(); ++dim)
    site.analyzer().bind_range(loop.vars[dim], loop.extents[dim]);
  int best_dim = shape.size() - 1;
  Direction best;
  for (int dim = shape.size(); dim-- > 0;) {
    if (shape[dim] == 1) continue;
    const Direction direction = weigh(loop, dim, site);
    if (direction.weight > best.weight) best = direction, best_dim = dim;
  }
  int run = vectorize ? best.run : 1;
  while (run > 1 && element_count(shape) < int64_t{run} * site.thread_count()) run /= 2;
  const bool reduced = vectorize && !shape.empty() && touches(loop.body, Space::Fragment) &&
                       is_reduced(shape, best_dim, site.kernel());
  return coalesced_layout(shape, site.thread_count(), best_dim, run,
                          reduced ? lanes_for_line(shape[best_dim], run * best.widest_element) : 0);
}

}  // namespace tirc::passes
