// Authors send an accumulator through a shared tile so that its stores or atomics coalesce:
//
//   copy(dq, staged)
//   atomic_add(dQ[at:at + 64, :], staged)      ->      atomic_add(dQ[at:at + 64, :], dq)
//
// That costs two barriers, and bytes that a ring could use. stage-accumulator-stores has each warp
// send its own rows by TMA instead.
#include "passes/analysis/addressing.h"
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

// The copy that fills the source of `store` from an accumulator just before it; else null.
Stmt find_staging(const Stmt& store, const Stmt& kernel) {
  const Region& tile = store.as<Copy>()->source;
  if (tile.view.space() != Space::Shared || !is_whole_tile(tile) ||
      count_accesses(kernel, tile.view.storage) != 2)
    return {};
  Stmt before;
  visit(kernel, [&](const Stmt& stmt) {
    const auto* body = stmt.as<Seq>();
    for (size_t index = 1; body && index < body->stmts.size(); ++index)
      if (body->stmts[index].same_as(store)) before = body->stmts[index - 1];
  });
  if (!fills_tile(before)) return {};
  const Copy& staging = *before.as<Copy>();
  const bool is_accumulator = contains(kernel, [&](const Stmt& stmt) {
    return stmt.as<Gemm>() && stmt.as<Gemm>()->c.view.storage == staging.source.view.storage;
  });
  const bool rounds_once = tile.view.type == staging.source.view.type ||
                           tile.view.type == store.as<Copy>()->destination.view.type;
  return is_accumulator && staging.source.view.space() == Space::Fragment &&
                 is_whole_tile(staging.source) && rounds_once &&
                 staging.destination.view.storage == tile.view.storage &&
                 equal(staging.source.extents, tile.extents)
             ? before
             : Stmt();
}

bool can_go_by_tma(const Copy& copy) {
  const int bytes = copy.destination.view.type.bytes();
  const Region& tile = copy.source;
  return (copy.op == Op::TileCopy ||
          (copy.op == Op::AtomicAdd && copy.order == MemoryOrder::Relaxed)) &&
         (bytes == 2 || bytes == 4) && tile.extents.size() == 2 &&
         spanned_dims(copy.destination).size() == 2 && !is_int(copy.destination.extents.back(), 1);
}

}  // namespace

void forward_staged_stores(Module& module, const PassContext& context) {
  if (!context.target.has(Feature::Hopper)) return;
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    IdSet dropped;
    const Stmt forwarded = site.rewrite_inside(kernel, [&](const Stmt& stmt, Site&) -> Stmt {
      const auto* copy = stmt.as<Copy>();
      if (!copy || !can_go_by_tma(*copy)) return {};
      const Region& tensor = copy->destination;
      const Stmt staging = find_staging(stmt, kernel);
      if (!staging || tensor.view.space() != Space::Global || site.enclosing<ThreadSet>() ||
          !may_land_late(stmt, tensor.view.storage, site) ||
          !tensor_map_obstacle(tensor.view, tensor.origin, true, site).empty())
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
