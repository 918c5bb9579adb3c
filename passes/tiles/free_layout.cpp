#include "passes/tiles/free_layout.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <iterator>
#include <numeric>
#include <set>

#include "passes/analysis/accesses.h"
#include "passes/analysis/addressing.h"
#include "passes/analysis/injectivity.h"
#include "passes/analysis/thread_layouts.h"

namespace tirc::passes {
namespace {

constexpr int kRunInRegisters = 4;  // One access to float32.

struct Direction {
  int weight = 0;  // How much it matters that neighbouring threads differ along it.
  int run = 1;
  int widest_element = 1;
};

// How wide the access is at the best tap of a short window, as X[j - tap] is for tap 0. The other
// taps then find most of their elements in its registers. 1 if it is no such window.
int width_at_best_tap(const Access& access, const Parallel& loop, int dim, Site& site) {
  constexpr int64_t kMostTaps = 8;
  int width = 1;
  if (access.writes || access.view.space() != Space::Global) return width;
  visit(loop.body, [&](const Stmt& stmt) {
    const auto* taps = stmt.as<For>();
    const int64_t count = taps ? as_int(taps->extent).value_or(0) : 0;
    if (count < 2 || count > kMostTaps || !uses(access.indices.back(), taps->var) ||
        std::abs(slope(access.indices.back(), taps->var, site.analyzer()).value_or(0)) != 1)
      return;
    for (int64_t tap = 0; tap < count; ++tap) {
      const Exprs start = substitute(
          access.indices,
          {{loop.vars[dim].id(), int32(0)}, {taps->var.id(), constant(taps->var.type(), tap)}});
      width = std::max(width, access_width(access.view, start, *as_int(loop.extents[dim]), site));
    }
  });
  return width;
}

Direction weigh(const Parallel& loop, int dim, Site& site) {
  const Var& var = loop.vars[dim];
  const int64_t extent = as_int(loop.extents[dim]).value();
  Direction direction;
  for_each_access(loop.body, [&](const Access& access) {
    const Space space = access.view.space();
    if (space != Space::Global && space != Space::Shared) return;
    const int stride = short_stride(access, var, site.analyzer());
    if (stride == 0) return;
    direction.weight += (space == Space::Global ? 16 : 1) * (access.writes ? 2 : 1);
    // Only global atomics have vector forms.
    if (access.traits.atomic && (space == Space::Shared || stride > 1)) return;
    Exprs start = substitute(access.indices, {{var.id(), int32(0)}});
    // Of interleaved accesses, such as X[2 * j] and X[2 * j + 1], the first decides.
    if (stride > 1) start.back() = start.back() / stride * stride;
    const int width = access_width(access.view, start, extent * stride, site);
    direction.run = std::max(direction.run, width / stride);
    if (stride == 1)
      direction.run = std::max(direction.run, width_at_best_tap(access, loop, dim, site));
    direction.widest_element =
        std::max(direction.widest_element, access.view.type.bytes() * stride);
  });
  direction.run = std::max(1, std::min(direction.run, kLongestRunBytes / direction.widest_element));
  return direction;
}

// How merge-accesses will make a thread's accesses for one run.
struct Pieces {
  int elements = 0;  // Distinct ones.
  int count = 0;
};

int count_pieces(const std::set<int64_t>& offsets, int64_t width) {
  int count = 0;
  for (auto next = offsets.begin(); next != offsets.end(); ++count) {
    int64_t length = width;
    while (*next % length != 0 || std::distance(next, offsets.lower_bound(*next + length)) < length)
      length /= 2;
    std::advance(next, length);
  }
  return count;
}

// For an index such as `lane // 2` or `lane ^ 1`. Null unless the lanes lie at constant distances.
std::optional<Pieces> pieces_of(const View& view, const Exprs& indices, const Var& lane, int run,
                                Analyzer& analyzer) {
  const auto offset_at = [&](int each) {
    return logical_offset(view, analyzer.simplify(substitute(indices, {{lane.id(), int32(each)}})),
                          kInt64);
  };
  const Expr start = analyzer.simplify(offset_at(0));
  const Congruence known = analyzer.congruence(start);
  std::set<int64_t> offsets = {known.remainder};
  for (int each = 1; each < run; ++each) {
    const std::optional<int64_t> distance = as_int(analyzer.simplify(offset_at(each) - start));
    if (!distance) return std::nullopt;
    offsets.insert(known.remainder + *distance);
  }
  const int64_t width = std::gcd<int64_t>(known.modulus, kWidestAccessBytes / view.type.bytes());
  return Pieces{static_cast<int>(offsets.size()), count_pieces(offsets, width)};
}

// What an access costs for each element, in turns of the L1 cache, where each thread takes `run`
// neighbouring iterations. `is_narrow` is set if they lie close together but cannot share a load.
double cost_of_runs(const Access& access, const Var& var, int64_t extent, int run, Site& site,
                    bool& is_narrow) {
  constexpr double kIssue = 0.5, kBytesPerTurn = 4;  // 128 for a warp.
  Analyzer& analyzer = site.analyzer();
  const Analyzer::Scope scope(analyzer);
  const Var group("group", kInt32), lane("lane", kInt32);
  analyzer.bind_range(group, int32((extent + run - 1) / run));
  analyzer.bind_range(lane, int32(run));
  const Exprs indices =
      analyzer.simplify(substitute(access.indices, {{var.id(), group * run + lane}}));
  if (run > 1 && !any_uses(indices, lane)) return (kIssue + 1) / run;
  Pieces pieces{run, run};
  if (has_unit_stride(access.view, indices, lane, analyzer))
    pieces.count /=
        access_width(access.view, substitute(indices, {{lane.id(), int32(0)}}), run, site);
  else
    pieces = pieces_of(access.view, indices, lane, run, analyzer).value_or(pieces);
  is_narrow |= pieces.count == pieces.elements && access.view.space() == Space::Global;
  return (kIssue + std::max(1.0, pieces.elements * access.view.type.bytes() / kBytesPerTurn)) *
         pieces.count / run;
}

// Whether the access reads next to one that is `run` wide, whose registers hold most of its
// elements.
bool has_wide_neighbour(const Access& access, const Parallel& loop, const Var& var, int run,
                        Site& site) {
  constexpr int64_t kFarthest = 2;
  const auto row_of = [](const Access& each) {
    Exprs indices = each.indices;
    indices.back() = int32(0);
    return address(each.view, indices);
  };
  return !access.writes && any_access(loop.body, [&](const Access& other) {
    if (other.writes || other.view.storage != access.view.storage ||
        !equal(row_of(other), row_of(access)) ||
        other.indices.back().type() != access.indices.back().type())
      return false;
    const int64_t distance =
        as_int(site.analyzer().simplify(other.indices.back() - access.indices.back())).value_or(0);
    return distance != 0 && std::abs(distance) <= kFarthest &&
           access_width(other.view, substitute(other.indices, {{var.id(), int32(0)}}), run, site) ==
               run;
  });
}

// A long run suits the wide accesses of a loop. Its narrow ones, as of a row that starts unaligned
// or of a convolution's window, then reach many lines of the cache with each instruction.
int cheapest_run(const Parallel& loop, int dim, int longest, Site& site) {
  const Var& var = loop.vars[dim];
  const IdSet inner = defined_vars(loop.body);
  bool is_narrow = false;
  const auto cost_with = [&](int run) {
    double cost = 0;
    for_each_access(loop.body, [&](const Access& access) {
      const Space space = access.view.space();
      if ((space != Space::Global && space != Space::Shared) || !any_uses(access.indices, var))
        return;
      // The others lie far apart whatever the run, or are joined later.
      const int stride = short_stride(access, var, site.analyzer());
      const Expr& last = access.indices.back();
      const bool is_window = stride == 0 && uses(last, var) && is_pure(last) &&
                             !uses_any(last, inner) && !slope(last, var, site.analyzer());
      const bool is_served = stride == 1 && (has_wide_neighbour(access, loop, var, longest, site) ||
                                             width_at_best_tap(access, loop, dim, site) >= longest);
      if ((stride == 1 && !is_served) || is_window)
        cost += cost_of_runs(access, var, *as_int(loop.extents[dim]), run, site, is_narrow);
    });
    return cost;
  };
  int best = longest;
  double least = longest > 2 ? cost_with(longest) : 0;
  if (!is_narrow) return longest;
  for (int run = longest / 2; run > 1; run /= 2)
    if (const double cost = cost_with(run); cost < least) best = run, least = cost;
  return best;
}

// How many neighbours along `across` would share an access in any loop of this shape that moves a
// fragment to or from narrow elements, transposed. That loop will follow this one's layout.
int transposed_width(const Parallel& loop, int dim, int across, const Stmt& kernel) {
  int64_t width = 1;
  visit(kernel, [&](const Stmt& stmt) {
    const auto* other = stmt.as<Parallel>();
    if (!other || !equal(other->extents, loop.extents) || !touches(stmt, Space::Fragment)) return;
    for_each_access(stmt, [&](const Access& access) {
      const View& view = access.view;
      if ((view.space() != Space::Shared && view.space() != Space::Global) ||
          view.type.bytes() > 2 || access.form != Access::Form::Element ||
          !any_uses(access.indices, other->vars[dim]) ||
          uses(access.indices.back(), other->vars[dim]) ||
          !uses(access.indices.back(), other->vars[across]))
        return;
      width = std::max(width, std::gcd<int64_t>(as_int(view.shape.back()).value_or(0),
                                                kWidestAccessBytes / view.type.bytes()));
    });
  });
  return static_cast<int>(std::gcd(width, as_int(loop.extents[across]).value()));
}

// A loop that transposes has accesses that are contiguous along another dimension too. Each thread
// then takes a block of several runs, so that merge-accesses can join those as well.
std::optional<Layout> transposing_layout(const Parallel& loop, int dim, int run, Site& site) {
  Shape shape = as_ints(loop.extents).value();
  const int64_t runs = element_count(shape) / run / site.thread_count();
  const bool has_fragments = touches(loop.body, Space::Fragment);
  if (has_fragments && contains_a<Gemm>(site.kernel())) return std::nullopt;
  for (int across = 0; across < std::ssize(shape); ++across) {
    const Var& var = loop.vars[across];
    if (across == dim) continue;
    int width = has_fragments ? transposed_width(loop, dim, across, site.kernel()) : 1;
    for_each_access(loop.body, [&](const Access& access) {
      if (has_fragments || access.view.space() == Space::Local || access.traits.atomic ||
          !any_uses(access.indices, loop.vars[dim]) ||
          !has_unit_stride(access.view, access.indices, var, site.analyzer()))
        return;
      const Exprs start = substitute(access.indices, {{var.id(), int32(0)}});
      width = std::max(width, access_width(access.view, start, shape[across], site));
    });
    while (width > runs) width /= 2;
    if (width < 2) continue;
    shape[across] /= width;
    Digits thread = coalesced_layout(shape, site.thread_count(), dim, run).thread;
    for (Digit& digit : thread) digit.stride *= digit.dim == across ? width : 1;
    Layout layout = complete_layout(as_ints(loop.extents).value(), thread).value();
    // The run comes first, and then the rest of the block.
    for (const int first : {across, dim}) {
      const auto lowest = std::ranges::find_if(
          layout.slot, [&](const Digit& digit) { return digit.dim == first && digit.stride == 1; });
      if (lowest != layout.slot.end()) std::rotate(layout.slot.begin(), lowest, lowest + 1);
    }
    return layout;
  }
  return std::nullopt;
}

// Whether the kernel reduces or scans a tile of this shape along `dim`, extents of 1 aside.
bool is_reduced(const Shape& shape, int dim, const Stmt& kernel) {
  const auto outline = [](const Shape& extents, int along) {
    return Shape{element_count(Shape(extents.begin(), extents.begin() + along)), extents[along],
                 element_count(extents)};
  };
  return contains(kernel, [&](const Stmt& stmt) {
    if (const auto* scan = stmt.as<Scan>())
      return outline(*as_ints(scan->source.extents), scan->dim) == outline(shape, dim);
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

int short_stride(const Access& access, const Var& var, Analyzer& analyzer) {
  if (has_unit_stride(access.view, access.indices, var, analyzer)) return 1;
  if (access.indices.empty() || !access.view.strides.empty() ||
      any_uses(Exprs(access.indices.begin(), access.indices.end() - 1), var))
    return 0;
  const int64_t step = slope(access.indices.back(), var, analyzer).value_or(0);
  return step > 1 && step * access.view.type.bytes() <= kWidestAccessBytes &&
                 std::has_single_bit<uint64_t>(step)
             ? static_cast<int>(step)
             : 0;
}

Layout free_layout(const Parallel& loop, bool vectorize, Site& site) {
  const Shape shape = as_ints(loop.extents).value();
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
  int run = vectorize && best.run > 1 ? cheapest_run(loop, best_dim, best.run, site) : 1;
  // A loop on registers alone decides how other loops load and store its fragments.
  if (vectorize && best.weight == 0 && !shape.empty() && touches(loop.body, Space::Fragment))
    while (run < kRunInRegisters && shape.back() % (int64_t{2} * run * site.thread_count()) == 0)
      run *= 2;
  // Half the run is still wide, and may spare the last one its guard and its idle threads.
  const int64_t count = element_count(shape), round = int64_t{run} * site.thread_count();
  if (run > 1 && run * best.widest_element >= kWidestAccessBytes && 2 * count == 3 * round)
    run /= 2;
  // Shorter runs are worth it only while each thread still has just one.
  while (run > 1 && element_count(shape) <= int64_t{run / 2} * site.thread_count()) run /= 2;
  if (run > 1)
    if (std::optional<Layout> blocks = transposing_layout(loop, best_dim, run, site))
      return *blocks;
  const bool reduced = vectorize && !shape.empty() && touches(loop.body, Space::Fragment) &&
                       is_reduced(shape, best_dim, site.kernel());
  return coalesced_layout(shape, site.thread_count(), best_dim, run,
                          reduced ? lanes_for_line(shape[best_dim], run * best.widest_element) : 0);
}

}  // namespace tirc::passes
