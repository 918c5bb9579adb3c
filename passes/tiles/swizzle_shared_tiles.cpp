// Where a warp crosses the rows of a shared tile, its lanes may meet in one bank. Each such access
// suggests a swizzle, and the tile gets the layout in which all its accesses together take the
// fewest wavefronts. That may be the plain one, as for rows that their author padded.
//
// In a 32 x 32 tile of float32, lane i reads S[i, 0]. The swizzle XORs each 16-byte piece's number
// with the low bits of its row:
//
//   row i at word 32 * i: one bank      ->      at word 32 * i + 4 * (i % 8): eight banks
#include <algorithm>
#include <bit>

#include "passes/analysis/accesses.h"
#include "passes/analysis/addressing.h"
#include "passes/analysis/allocations.h"
#include "passes/analysis/thread_layouts.h"
#include "passes/passes.h"
#include "passes/tiles/bank_conflicts.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

// The rows between the first eight threads of a warp, which share a wavefront; 0 if they keep to
// one.
int64_t row_step(const Parallel& loop, const Access& access) {
  int64_t place = 1;
  for (const Digit& digit : loop.layout.value().thread) {
    if (place >= 8) break;
    place *= digit.extent;
    for (size_t dim = 0; digit.dim != Digit::kReplica && dim + 1 < access.indices.size(); ++dim)
      if (uses(access.indices[dim], loop.vars[digit.dim])) return digit.stride;
  }
  return 0;
}

struct Tile {
  Storage storage;
  bool is_fixed = false;
  std::vector<Layout> swizzles;
  std::vector<WarpAccess> accesses;
};

// How often the current statement runs. A loop of unknown length counts as a short one.
int64_t repeats(const Site& site) {
  constexpr int64_t kUnknown = 8, kMost = 1 << 20;
  int64_t count = 1;
  for (const Stmt& owner : site.device_owners())
    if (const auto* loop = owner.as<For>())
      count = std::min(
          count * std::clamp<int64_t>(as_int(loop->extent).value_or(kUnknown), 1, kMost), kMost);
  return count;
}

void note_loop(Tile& tile, const Parallel& loop, const Access& access, const Site& site) {
  if (std::optional<WarpAccess> warp =
          WarpAccess::of(access, loop.vars, loop.layout.value(), repeats(site)))
    tile.accesses.push_back(std::move(*warp));
}

// A copy is yet to be dealt out to threads, which will take wide runs along its rows.
void note_copy(Tile& tile, const Stmt& stmt, Site& site) {
  Parallel loop = *copy_as_loop(*stmt.as<Copy>(), stmt.location(), site).as<Parallel>();
  const std::optional<Shape> shape = as_ints(loop.extents);
  if (!shape) return;
  loop.layout = coalesced_layout(*shape, site.thread_count(), std::ssize(*shape) - 1,
                                 kWidestAccessBytes / tile.storage->type.bytes());
  for_each_access(loop.body, [&](const Access& access) {
    if (access.view.storage == tile.storage) note_loop(tile, loop, access, site);
  });
}

void note(Tile& tile, const Stmt& stmt, const Access& access, Site& site) {
  const Storage& storage = tile.storage = access.view.storage;
  const std::optional<Shape> shape = as_ints(storage->shape);
  const int row_bytes = shape ? widest_swizzle(*shape, storage->type) : 0;
  tile.is_fixed |= row_bytes == 0 || (shape.value())[shape.value().size() - 2] % 8 != 0 ||
                   site.layout(storage) || !is_whole(access.view) ||
                   (access.form == Access::Form::Address && !access.traits.atomic);
  if (tile.is_fixed) return;
  if (stmt.as<Copy>() && access.form == Access::Form::Region) return note_copy(tile, stmt, site);
  const auto* loop = site.enclosing<Parallel>();
  if (!loop || !loop->layout) return;
  note_loop(tile, *loop, access, site);
  const uint64_t step = row_step(*loop, access);
  if (step == 0) return;
  // The pattern changes with the bits of the row in which those threads differ.
  Layout layout = swizzled_layout(shape.value(), storage->type, row_bytes);
  layout.swizzle.shift += std::countr_zero(step);
  std::erase(tile.swizzles, layout);
  tile.swizzles.push_back(layout);
}

// Null for the plain one. Of equals the last swizzle wins, since it may serve an access that data
// decides.
std::optional<Layout> best_layout(const Tile& tile) {
  if (tile.is_fixed || tile.swizzles.empty()) return std::nullopt;
  const auto cost = [&](const Layout& layout) {
    int64_t wavefronts = 0;
    for (const WarpAccess& access : tile.accesses) wavefronts += access.wavefronts(layout);
    return wavefronts;
  };
  std::optional<Layout> best;
  int64_t least = cost(row_major_layout(as_ints(tile.storage->shape).value()));
  for (const Layout& layout : tile.swizzles)
    if (const int64_t wavefronts = cost(layout); wavefronts <= least)
      best = layout, least = wavefronts;
  return best;
}

}  // namespace

void swizzle_shared_tiles(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    std::map<uint64_t, Tile> tiles;
    site.visit_inside(kernel, [&](const Stmt& stmt) {
      for_each_own_access(stmt, [&](const Access& access) {
        if (access.view.space() == Space::Shared)
          note(tiles[access.view.storage->id], stmt, access, site);
      });
    });
    LayoutMap layouts;
    for (const auto& [id, tile] : tiles)
      if (const std::optional<Layout> layout = best_layout(tile)) layouts[id] = *layout;
    return with_layouts(kernel, layouts);
  });
}

}  // namespace tirc::passes
