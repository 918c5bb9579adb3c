// Authors compute a factor for each row of a GEMM's result into shared memory. A thread holds only
// a few rows, and is better off computing its own factors, with no barrier or ring in between:
//
//   for i in parallel(128): scale[i] = A[i, k] * B[k]
//   gemm(a, b, part)                         ->     gemm(a, b, part)
//   total[i, j] += part[i, j] * scale[i]            total[i, j] += part[i, j] * (A[i, k] * B[k])
#include <algorithm>

#include "passes/analysis/effects.h"
#include "passes/analysis/scheduling.h"
#include "passes/analysis/tile_fills.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

constexpr int64_t kMostRows = 4;  // Of a thread.

// `user` with the values of `fill` in place of its loads of whole rows' factors.
Stmt with_values(const Stmt& user, const Parallel& fill) {
  const auto* loop = user.as<Parallel>();
  const Store& store = *fill.body.as<Store>();
  if (!loop || loop->vars.size() != 2 || !equal(loop->extents[0], fill.extents[0]) ||
      !touches(user, Space::Fragment) || !loop->layout ||
      without_dim(*loop->layout, 1).slots() > kMostRows)
    return user;
  return rewrite_exprs(user, [&](const Expr& expr) {
    return equal(expr, load(store.view, {loop->vars[0]}))
               ? substitute(store.value, {{fill.vars[0].id(), loop->vars[0]}})
               : expr;
  });
}

Stmt forward(const Stmt& body, const Stmt& kernel, const Function& function, IdSet& dropped) {
  Stmts stmts = statements(body);
  for (size_t at = 0; at < stmts.size(); ++at) {
    const Stmt stmt = stmts[at];
    const auto* fill = stmt.as<Parallel>();
    const Storage tile = fill && fill->vars.size() == 1 && fill->body.as<Store>()
                             ? loaded_shared_tile(stmt)
                             : nullptr;
    if (!tile ||
        !is_independent(fill->body.as<Store>()->value, {},
                        changed_storages(effects_during(body, kernel, function), kernel, function)))
      continue;
    Stmts rest(stmts.begin() + static_cast<std::ptrdiff_t>(at) + 1, stmts.end());
    if (count_accesses(seq(rest), tile) + 1 != count_accesses(kernel, tile)) continue;
    for (Stmt& user : rest) user = with_values(user, *fill);
    if (touches(seq(rest), tile)) continue;
    stmts.resize(at);
    stmts.push_back(seq({}));
    stmts.insert(stmts.end(), rest.begin(), rest.end());
    dropped.insert(tile->id);
  }
  return seq(stmts);
}

}  // namespace

void forward_row_factors(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    if (!calls(kernel, Op::TileWgmma) || is_scheduled_by_hand(kernel)) return kernel;
    IdSet dropped;
    const Stmt forwarded = rewrite(kernel, [&](const Stmt& stmt) {
      if (!is_sequential_loop(stmt) || !calls(stmt, Op::TileWgmma)) return stmt;
      return map_bodies(
          stmt, [&](const Stmt& body) { return forward(body, kernel, site.function(), dropped); });
    });
    return rewrite(forwarded, [&](const Stmt& stmt) {
      return stmt.as<Allocate>() && dropped.contains(stmt.as<Allocate>()->storage->id) ? seq({})
                                                                                       : stmt;
    });
  });
}

}  // namespace tirc::passes
