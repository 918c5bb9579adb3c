// Authors send an accumulator through a shared tile so that its atomics coalesce:
//
//   copy(dq, staged)
//   atomic_add(Sums[at:at + 64, :], staged)      ->      atomic_add(Sums[at:at + 64, :], dq)
//
// That costs two barriers. stage-accumulator-stores has each warp send its own rows by TMA instead.
#include "passes/analysis/tile_fills.h"
#include "passes/analysis/tma.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

bool is_whole_tile(const Region& region) {
  const Region all = whole_region(region.view);
  return is_whole(region.view) && equal(region.origin, all.origin) &&
         equal(region.extents, all.extents);
}

// The copy that fills the source of `atomic` from an accumulator just before it; else null.
Stmt find_staging(const Stmt& atomic, const Stmt& kernel) {
  const Region& tile = atomic.as<Copy>()->source;
  if (tile.view.space() != Space::Shared || !is_whole_tile(tile) ||
      count_accesses(kernel, tile.view.storage) != 2)
    return {};
  Stmt before;
  visit(kernel, [&](const Stmt& stmt) {
    const auto* body = stmt.as<Seq>();
    for (size_t index = 1; body && index < body->stmts.size(); ++index)
      if (body->stmts[index].same_as(atomic)) before = body->stmts[index - 1];
  });
  if (!fills_tile(before)) return {};
  const Copy& staging = *before.as<Copy>();
  const bool is_accumulator = contains(kernel, [&](const Stmt& stmt) {
    return stmt.as<Gemm>() && stmt.as<Gemm>()->c.view.storage == staging.source.view.storage;
  });
  return is_accumulator && staging.source.view.space() == Space::Fragment &&
                 is_whole_tile(staging.source) && staging.source.view.type == tile.view.type &&
                 staging.destination.view.storage == tile.view.storage &&
                 equal(staging.source.extents, tile.extents)
             ? before
             : Stmt();
}

}  // namespace

void forward_staged_atomics(Module& module, const PassContext& context) {
  if (!context.target.has(Feature::Hopper)) return;
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    IdSet dropped;
    const Stmt forwarded = site.rewrite_inside(kernel, [&](const Stmt& stmt, Site&) -> Stmt {
      const auto* copy = stmt.as<Copy>();
      if (!copy || copy->op != Op::AtomicAdd || copy->order != MemoryOrder::Relaxed) return {};
      const Region& sums = copy->destination;
      const Stmt staging = find_staging(stmt, kernel);
      if (!staging || sums.view.space() != Space::Global || site.enclosing<ThreadSet>() ||
          !may_land_late(stmt, sums.view.storage, site) ||
          !tensor_map_obstacle(sums.view, sums.origin, true, site).empty())
        return {};
      dropped.insert(copy->source.view.storage->id);
      Copy direct = *copy;
      direct.source = staging.as<Copy>()->source;
      return stmt.with(direct);
    });
    return rewrite(forwarded, [&](const Stmt& stmt) {
      const Storage tile = stmt.as<Allocate>() ? stmt.as<Allocate>()->storage
                           : stmt.as<Copy>()   ? stmt.as<Copy>()->destination.view.storage
                                               : nullptr;
      return tile && dropped.contains(tile->id) ? seq({}) : stmt;
    });
  });
}

}  // namespace tirc::passes
