// Many kernels pass a tile through shared memory on its way between a tensor and a fragment, for
// the sake of wide accesses. A fragment's layout gives those anyway. Where each element of a small
// shared tile is only ever used in its own place, the tile becomes a fragment, and needs no
// barrier:
//
//   T.copy(X[row, 0], staged)         # staged = T.alloc_shared(...) becomes T.alloc_fragment(...)
//   T.copy(staged, x)
#include <algorithm>
#include <map>

#include "passes/analysis/allocations.h"
#include "passes/analysis/scheduling.h"
#include "passes/analysis/thread_values.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

constexpr int64_t kMostBytesPerThread = 128;

bool is_whole_tile(const Region& region) {
  return is_whole(region.view) && equal(region.extents, region.view.shape) &&
         std::ranges::all_of(region.origin, has_zero_bits);
}

// Whether the access, which `stmt` makes itself, pairs each element with the iteration of its
// place.
bool is_in_place(const Access& access, const Stmt& stmt, const Site& site) {
  if (const auto* copy = stmt.as<Copy>(); copy && access.form == Access::Form::Region)
    return copy->op == Op::TileCopy && !copy->layout && !is_thread_local(stmt) &&
           is_whole_tile(&access.view == &copy->source.view ? copy->source : copy->destination);
  const auto* loop = site.enclosing<Parallel>();
  if (!loop || loop->layout || access.form != Access::Form::Element || access.lanes != 1 ||
      !is_whole(access.view))
    return false;
  // Dimensions of extent 1 aside, as a block of one row has.
  const auto spanned = [](const Exprs& indices, const Exprs& extents) {
    Exprs pairs;
    for (size_t dim = 0; dim < extents.size(); ++dim)
      if (!is_int(extents[dim], 1)) pairs.insert(pairs.end(), {indices[dim], extents[dim]});
    return pairs;
  };
  return equal(spanned(access.indices, access.view.shape),
               spanned(Exprs(loop->vars.begin(), loop->vars.end()), loop->extents));
}

// Whether each copy into the tile is followed at once by the one copy out of it. As a fragment it
// then takes no registers beyond those of the fragment on its other side.
bool only_passes_through(const Storage& tile, const Stmt& kernel) {
  int accesses = 0;
  visit(kernel, [&](const Stmt& body) {
    const Stmts stmts = body.as<Seq>() ? statements(body) : Stmts();
    for (size_t next = 1; next < stmts.size(); ++next) {
      const auto *in = stmts[next - 1].as<Copy>(), *out = stmts[next].as<Copy>();
      if (in && out && in->destination.view.storage == tile && out->source.view.storage == tile &&
          (in->source.view.space() == Space::Fragment ||
           out->destination.view.space() == Space::Fragment))
        accesses += 2;
    }
  });
  return accesses == count_accesses(kernel, tile);
}

// In a pipelined loop, cp.async may fill the tile ahead of its use, unless the copy converts.
bool may_be_prefetched(const Stmt& stmt, const Site& site) {
  const auto* copy = stmt.as<Copy>();
  return (!copy || copy->source.view.type == copy->destination.view.type) &&
         std::ranges::any_of(site.device_owners(), [](const Stmt& owner) {
           return owner.as<For>() && owner.as<For>()->stages > 0;
         });
}

std::vector<Storage> stageless_tiles(const Stmt& kernel, Site& site) {
  std::vector<Storage> tiles;
  IdSet needed;
  std::map<uint64_t, ThreadRange> users;
  bool has_plain_layouts = true;
  const ThreadValues values(kernel);
  site.visit_inside(kernel, [&](const Stmt& stmt) {
    // With a fragment in it, the loop would give its iterations to other threads.
    if (stmt.as<Parallel>() && touches(stmt, Space::Shared) && values.knows_its_thread(stmt))
      for_each_access(stmt, [&](const Access& access) { needed.insert(access.view.storage->id); });
    const auto* allocate = stmt.as<Allocate>();
    if (allocate && allocate->layout && allocate->storage->space == Space::Fragment)
      has_plain_layouts = false;
    if (allocate && allocate->storage->space == Space::Shared && !allocate->layout &&
        !site.enclosing<Parallel>() && as_ints(allocate->storage->shape))
      tiles.push_back(allocate->storage);
    for_each_own_access(stmt, [&](const Access& access) {
      const Space space = access.view.space();
      const uint64_t id = access.view.storage->id;
      // A fragment belongs to one thread set.
      if (space == Space::Shared &&
          ((access.writes && may_be_prefetched(stmt, site)) || !is_in_place(access, stmt, site) ||
           users.try_emplace(id, site.thread_set()).first->second != site.thread_set()))
        needed.insert(id);
      // A thread that walks a line of a fragment holds all of it, and would load it badly.
      if (space == Space::Fragment && access.form == Access::Form::Element)
        has_plain_layouts &=
            !site.enclosing<Parallel>() || !has_sequential_loop(site.enclosing<Parallel>()->body);
    });
  });
  std::erase_if(tiles, [&](const Storage& tile) {
    return !has_plain_layouts || needed.contains(tile->id) || !touches(kernel, tile);
  });
  return tiles;
}

}  // namespace

void unstage_tiles(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& original, Site& site) {
    // An accumulator's layout does not suit a tensor.
    if (contains_a<Gemm>(original) || has_own_roles(original)) return original;
    Stmt kernel = original;
    int64_t room = kMostBytesPerThread * original.as<Kernel>()->threads[0];
    for (const Storage& tile : stageless_tiles(original, site)) {
      const int64_t bytes = only_passes_through(tile, original) ? 0 : tile_bytes(tile);
      if (bytes > room || (bytes > 0 && contains_a<ThreadSet>(original))) continue;
      room -= bytes;
      const Storage fragment =
          make_storage(tile->name, Space::Fragment, tile->type, tile->shape, tile->location);
      kernel = rewrite(replace_storage(kernel, tile, fragment), [&](const Stmt& stmt) {
        return stmt.as<Allocate>() && stmt.as<Allocate>()->storage == tile
                   ? stmt.with(Allocate{fragment})
                   : stmt;
      });
    }
    return kernel;
  });
}

}  // namespace tirc::passes
