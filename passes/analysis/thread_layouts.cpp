#include "passes/analysis/thread_layouts.h"

#include <algorithm>
#include <limits>

#include "ir/mma.h"

namespace tirc::passes {
namespace {

int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

// Shares `threads` among `extents`, innermost first, for the fewest slots. What is left replicates.
struct ThreadShares {
  int64_t slots = std::numeric_limits<int64_t>::max();
  Shape shares;
};

ThreadShares share_threads(std::span<const int64_t> extents, int threads) {
  if (extents.empty()) return {1, {}};
  ThreadShares best;
  for (int share = 1; share <= threads; ++share) {
    if (threads % share != 0) continue;
    ThreadShares rest = share_threads(extents.subspan(1), threads / share);
    rest.slots *= divide_up(extents[0], share);
    rest.shares.insert(rest.shares.begin(), share);
    if (rest.slots <= best.slots) best = rest;
    if (share >= extents[0]) break;
  }
  return best;
}

Digit spare_warps(WarpGrid grid, int threads) {
  return {threads / kWarpSize / (grid.rows * grid.columns)};
}

}  // namespace

std::optional<Layout> complete_layout(const Shape& shape, const Digits& thread) {
  Layout layout{shape, thread};
  for (int dim = shape.size(); dim-- > 0;) {
    Digits digits;
    std::copy_if(thread.begin(), thread.end(), std::back_inserter(digits),
                 [&](const Digit& digit) { return digit.dim == dim && digit.extent > 1; });
    std::sort(digits.begin(), digits.end(),
              [](const Digit& a, const Digit& b) { return a.stride < b.stride; });
    int64_t counted = 1;
    for (const Digit& digit : digits) {
      if (digit.stride < counted || digit.stride % counted != 0) return std::nullopt;
      layout.slot.push_back({digit.stride / counted, dim, counted});
      counted = digit.stride * digit.extent;
    }
    layout.slot.push_back({std::max<int64_t>(divide_up(shape[dim], counted), 1), dim, counted});
  }
  // A run of neighbours comes first, where it can be moved as a vector.
  const auto run = std::find_if(layout.slot.begin(), layout.slot.end(), [](const Digit& digit) {
    return digit.stride == 1 && digit.extent > 1;
  });
  if (run != layout.slot.end()) std::rotate(layout.slot.begin(), run, run + 1);
  return canonical(layout);
}

Layout flipped(const Layout& layout) {
  Digits thread = layout.thread;
  for (Digit& digit : thread) digit.dim = digit.dim == Digit::kReplica ? digit.dim : 1 - digit.dim;
  return complete_layout({layout.shape[1], layout.shape[0]}, thread).value();
}

Layout coalesced_layout(const Shape& shape, int threads, int dim, int run, int most_lanes) {
  if (shape.empty()) return replicated_layout(shape, threads);
  std::vector<int> order = {dim};
  Shape extents = {divide_up(shape[dim], run)};
  for (int other = shape.size(); other-- > 0;) {
    if (other == dim) continue;
    order.push_back(other);
    extents.push_back(shape[other]);
  }
  for (int64_t& extent : extents) extent = std::max<int64_t>(extent, 1);
  Shape shares = share_threads(extents, threads).shares;
  // Threads move to the next dimension for as long as it has whole elements for them.
  while (most_lanes > 0 && shares.size() > 1 && shares[0] > most_lanes && shares[0] % 2 == 0 &&
         extents[1] % (2 * shares[1]) == 0)
    shares[0] /= 2, shares[1] *= 2;
  Digits thread;
  for (size_t i = 0; i < order.size(); ++i)
    thread.push_back({shares[i], order[i], i == 0 ? run : 1});
  thread.push_back({threads / element_count(shares)});
  Layout layout = complete_layout(shape, thread).value();
  const auto lowest = std::find_if(layout.slot.begin(), layout.slot.end(), [&](const Digit& digit) {
    return digit.dim == dim && digit.stride == 1;
  });
  if (lowest != layout.slot.end()) std::rotate(layout.slot.begin(), lowest, lowest + 1);
  return layout;
}

std::vector<WarpGrid> warp_grids(const Shape& shape, int threads) {
  std::vector<WarpGrid> grids;
  if (shape.size() != 2 || threads % kWarpSize != 0) return grids;
  const int warps = threads / kWarpSize;
  for (int rows = 1; rows <= warps; ++rows)
    for (int columns = 1; rows * columns <= warps; ++columns)
      if (warps % (rows * columns) == 0 && shape[0] % (16 * rows) == 0 &&
          shape[1] % (8 * columns) == 0)
        grids.push_back({rows, columns});
  return grids;
}

Layout accumulator_layout(const Shape& shape, WarpGrid grid, int threads) {
  const int64_t width = shape[1] / grid.columns, band = kMmaRows * grid.rows;
  return canonical({shape,
                    {kMmaLane[0],
                     kMmaLane[1],
                     {grid.rows, 0, kMmaRows},
                     {grid.columns, 1, width},
                     spare_warps(grid, threads)},
                    {kMmaSlot[0],
                     kMmaSlot[1],
                     {width / kMmaColumns, 1, kMmaColumns},
                     {shape[0] / band, 0, band}}});
}

std::optional<WarpGrid> find_warp_grid(const Layout& layout) {
  for (const WarpGrid grid : warp_grids(layout.shape, layout.threads()))
    if (accumulator_layout(layout.shape, grid, layout.threads()).thread == layout.thread)
      return grid;
  return std::nullopt;
}

Layout operand_layout(const Shape& shape, Type type, int k_dim, bool is_a, WarpGrid grid,
                      int threads) {
  const int other = 1 - k_dim;
  const Digit rows = is_a ? Digit{grid.rows, other, 16} : Digit{grid.rows};
  const Digit columns =
      is_a ? Digit{grid.columns} : Digit{grid.columns, other, shape[other] / grid.columns};
  return complete_layout(shape, {{4, k_dim, 4 / type.bytes()},
                                 {8, other, 1},
                                 rows,
                                 columns,
                                 spare_warps(grid, threads)})
      .value();
}

Layout metadata_layout(const Shape& shape, Type type, WarpGrid grid, int threads) {
  // For 8-bit operands a thread has neighbouring words of one row. For others it has one word of
  // two rows, and only the first two threads of each four count.
  Digits thread = type.bits() == 8 ? Digits{{2, 0, 8}, {2, 1, 2}} : Digits{{2, 1, 1}, {2}};
  thread.insert(thread.end(),
                {{8, 0, 1}, {grid.rows, 0, 16}, {grid.columns}, spare_warps(grid, threads)});
  return complete_layout(shape, thread).value();
}

Exprs slot_indices(const Layout& layout, int64_t slot) {
  return index_constants(layout.coordinates(0, slot));
}

Stmt for_each_piece(const Site& site, int64_t count, const Location& location,
                    FunctionRef<Stmt(const Expr& piece)> body) {
  const Shape shape = {site.thread_count(), count};
  const Var piece("piece", kInt32);
  return {Parallel{{Var("thread", kInt32), piece},
                   index_constants(shape),
                   body(piece),
                   complete_layout(shape, {{shape[0], 0, 1}})},
          location};
}

}  // namespace tirc::passes
