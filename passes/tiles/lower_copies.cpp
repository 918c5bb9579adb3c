// Turns each copy that is left, between global and shared memory, into the instructions that make
// it: TMA boxes, cp.async, or a parallel loop with a layout.
//
//   T.copy(S, Y[row, 0])      ->      if thread == 0:
//                                         tma_store(address(S[0, 0]), Y_map, 0, row)
//                                         tma_store_commit(); tma_store_wait_read(0)
#include <algorithm>

#include "passes/analysis/accesses.h"
#include "passes/analysis/addressing.h"
#include "passes/analysis/allocations.h"
#include "passes/analysis/async_copy.h"
#include "passes/analysis/im2col.h"
#include "passes/analysis/thread_layouts.h"
#include "passes/analysis/tma.h"
#include "passes/analysis/variants.h"
#include "passes/passes.h"
#include "passes/tiles/free_layout.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

Stmt issue_boxes(const Stmt& stmt, const TmaPlan& plan, Analyzer& analyzer) {
  const Copy& copy = *stmt.as<Copy>();
  const bool is_store = copy.destination.view.space() == Space::Global;
  const Region& global = is_store ? copy.destination : copy.source;
  const Region& shared = is_store ? copy.source : copy.destination;
  const Var map(global.view.name() + "_map", kTensorMap);
  Stmts stmts = {stmt.with(MakeTensorMap{map, global.view, plan.box, plan.swizzle_bytes})};
  const Op load = copy.multicast ? Op::TmaLoadMulticast
                  : copy.paired  ? Op::TmaLoadPaired
                                 : Op::TmaLoad;
  for (const Exprs& offset : plan.offsets) {
    Exprs args = {address(shared.view, element_of(shared, offset)), map};
    if (!is_store) args.push_back(copy.barrier);
    if (copy.multicast) args.push_back(copy.multicast);
    for (const Expr& coordinate :
         tma_coordinates(within_reach(global.view, element_of(global, offset), analyzer)))
      args.push_back(coordinate);
    stmts.push_back(perform(stmt.location(), is_store ? Op::TmaStore : load, args));
  }
  return is_store ? when(logical_not(is_empty_tensor(global.view, analyzer)), seq(stmts))
                  : seq(stmts);
}

// One thread sends the tile, and stays until it has been read. If the copy runs again it first
// waits for the earlier store to land, so that the two keep their order.
Stmt store_by_tma(const Stmt& stmt, const TmaPlan& plan, Site& site) {
  const Location& at = stmt.location();
  const Stmt send = seq({site.in_device_loop() ? perform(at, Op::TmaStoreWait, {int32(0)}) : Stmt(),
                         issue_boxes(stmt, plan, site.analyzer()), perform(at, Op::TmaStoreCommit),
                         perform(at, Op::TmaStoreWaitRead, {int32(0)})});
  return for_each_piece(site, 1, at,
                        [&](const Expr&) { return when(eq(site.thread_index(), 0), send); });
}

// Between two products, the wait for TMA to read a tile costs more than plain stores do.
bool is_in_loop_of_products(const Site& site) {
  const std::span<const Stmt> owners = site.device_owners();

  const auto innermost = std::find_if(owners.rbegin(), owners.rend(), is_sequential_loop);
  const int over_tiles = site.kernel().as<Kernel>()->options.persistent ? 1 : 0;
  return std::count_if(owners.begin(), owners.end(), is_sequential_loop) > over_tiles &&
         !contains(innermost->as<For>() ? innermost->as<For>()->body : innermost->as<While>()->body,
                   [&](const Stmt& each) {
                     return is_sequential_loop(each) && calls(each, Op::TileWgmma);
                   });
}

Stmt copy_by_threads(const Stmt& stmt, Site& site, const PassContext& context) {
  const Copy& copy = *stmt.as<Copy>();
  Parallel loop = *copy_as_loop(copy, stmt.location(), site).as<Parallel>();
  if (copy.layout && copy.layout->threads() == site.thread_count()) loop.layout = copy.layout;
  if (copy.op == Op::TileAsyncCopy) {
    if (Stmt asynchronous = as_async_copy(stmt.with(loop), site, true)) return asynchronous;
    remark_on(site.kernel(), stmt.location(),
              "the copy is not asynchronous: cp.async needs aligned runs "
              "of 4 bytes or more, no conversion and no safe value",
              context.diagnostics);
  }
  if (as_ints(loop.extents) && !loop.layout)
    loop.layout = free_layout(loop, context.optimize, site);
  return stmt.with(loop);
}

}  // namespace

void lower_copies(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    const bool hopper = context.optimize && context.target.has(Feature::Hopper) &&
                        (calls(kernel, Op::TileWgmma) || calls(kernel, Op::TileTensorGemm));
    IdSet sent;
    Stmts checks;
    Exprs checked;
    const Stmt lowered = site.rewrite_inside(kernel, [&](const Stmt& stmt, Site&) -> Stmt {
      const auto* copy = stmt.as<Copy>();
      if (!copy) return {};
      if (copy->op == Op::TileTmaCopy) {
        const TmaPlan plan = plan_tma(*copy, site);
        if (!plan.obstacle.empty())
          throw CompileError(stmt.location(), "TMA cannot do this copy: " + plan.obstacle);
        for (const Assert& check : plan.checks)
          if (add_once(checked, check.condition)) checks.push_back(stmt.with(check));
        sent.insert((copy->barrier ? copy->destination : copy->source).view.storage->id);
        return issue_boxes(stmt, plan, site.analyzer());
      }
      // A pipeline fences its stages for TMA's proxy only where wgmma reads them.
      if (hopper && copy->destination.view.space() == Space::Global && !copy->source.view.version &&
          !is_in_loop_of_products(site) &&
          may_land_late(stmt, copy->destination.view.storage, site)) {
        if (const TmaPlan plan = plan_tma(*copy, site); plan.obstacle.empty()) {
          sent.insert(copy->source.view.storage->id);
          return store_by_tma(stmt, plan, site);
        }
      }
      return copy_by_threads(stmt, site, context);
    });
    const Stmt aligned = edit_allocations(lowered, [&](Allocate& allocate) {
      if (sent.contains(allocate.storage->id))
        allocate.alignment = std::max(allocate.alignment, kTmaAlignment);
    });
    return seq({seq(checks), without_window_marks(aligned)});
  });
}

}  // namespace tirc::passes
