// Writes as parallel loops the tile operations that need no instruction of their own, so that
// layout inference sees little but loops:
//
//   T.copy(X[row, 0], x)      ->      for i, j in parallel(8, 64): x[i, j] = X[row + i, j]
//
// Reductions, scans and GEMMs stay, with whole fragments to work on. So do copies between global
// and shared memory, which may yet become TMA or cp.async.
#include "passes/analysis/accesses.h"
#include "passes/analysis/allocations.h"
#include "passes/passes.h"
#include "passes/tiles/expand_copy.h"
#include "passes/tiles/expand_gemm.h"
#include "passes/tiles/expand_reductions.h"
#include "passes/tiles/name_operands.h"

namespace tirc::passes {
namespace {

// A dynamic loop whose bound is no larger is given a static layout and a mask.
constexpr int64_t kLargestMaskedLoop = 1 << 16;

Stmt bound_extents(const Stmt& stmt, Analyzer& analyzer) {
  Parallel loop = *stmt.as<Parallel>();
  double iterations = 1;
  for (size_t dim = 0; dim < loop.extents.size(); ++dim) {
    const Expr extent = loop.extents[dim];
    const int64_t most = analyzer.bounds(extent).max;
    if (most <= 0) return seq({});
    iterations *= static_cast<double>(most);
    if (as_int(extent)) continue;
    loop.extents[dim] = index_constant(most);
    loop.body = when(lt(loop.vars[dim], extent), loop.body);
  }
  const bool masked = !as_ints(stmt.as<Parallel>()->extents) && iterations <= kLargestMaskedLoop;
  return masked ? stmt.with(loop) : stmt;
}

// An element of a wider view must lie in one piece, so a shared layout that would cut it gives way.
Stmt without_cutting_layouts(const Stmt& body) {
  return edit_allocations(body, [&](Allocate& allocate) {
    const std::optional<Layout>& layout = allocate.layout;
    if (!layout || layout->shape.empty() || allocate.storage->space != Space::Shared) return;
    const int64_t run = layout->contiguous_run(layout->shape.size() - 1);
    const bool cuts = any_access(body, [&](const Access& access) {
      return access.view.storage == allocate.storage &&
             run * allocate.storage->type.bytes() % access.view.type.bytes() != 0;
    });
    if (cuts) allocate.layout.reset();
  });
}

}  // namespace

void expand_tile_operations(Module& module, const PassContext& context) {
  keep_unordered_copies_apart(module);
  module.host.body = without_cutting_layouts(module.host.body);
  module.host.body = rewrite(module.host.body, [&](const Stmt& stmt) {
    const bool may_repeat = is_collective(stmt) || is_thread_local(stmt) ||
                            (stmt.as<For>() && !is_pure(stmt.as<For>()->extent));
    return may_repeat ? name_operands(stmt, module.host) : stmt;
  });
  Site::rewrite_device_code(module, [&](const Stmt& stmt, Site& site) -> Stmt {
    if (stmt.as<Copy>()) return expand_copy(stmt, site);
    if (stmt.as<Reduce>()) return expand_reduce(stmt, site);
    if (stmt.as<Scan>()) return expand_scan(stmt, site);
    return stmt.as<Gemm>() ? expand_gemm(stmt, site, context) : Stmt();
  });
  Site::rewrite_device_code(module, [](const Stmt& stmt, Site& site) {
    return stmt.as<Parallel>() ? bound_extents(stmt, site.analyzer()) : Stmt();
  });
}

}  // namespace tirc::passes
