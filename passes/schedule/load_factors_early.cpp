// Arithmetic on a GEMM's result often loads a factor for each row. As a statement of its own, the
// load needs no wait for the GEMM, and its latency passes while that runs.
//
//   gemm(a, b, part)                              gemm(a, b, part)
//   for i, j in parallel(128, 128):        ->     for i in parallel(128): factor[i] = Scale[i, k]
//       total[i, j] += part[i, j] * Scale[i, k]   for i, j in ...: total[i, j] += part[i, j] *
//       factor[i]
#include <algorithm>

#include "passes/analysis/accesses.h"
#include "passes/analysis/scheduling.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

constexpr int64_t kMostRegisters = 4;  // For each load.

// A value that is loaded only under a condition may not be there to load.
bool is_conditional(const Expr& expr) {
  return contains(expr, [](const Expr& each) {
    return as_call(each, Op::IfThenElse) || as_call(each, Op::And) || as_call(each, Op::Or);
  });
}

Stmt split_loads(const Stmt& stmt) {
  Parallel loop = *stmt.as<Parallel>();
  const auto* store = loop.body.as<Store>();
  if (!store || loop.vars.size() != 2 || !loop.layout || loop.layout->is_padded() ||
      store->view.space() != Space::Fragment || has_effect(store->value) ||
      is_conditional(store->value))
    return stmt;
  const Layout rows = without_dim(*loop.layout, 1);
  if (rows.slots() > kMostRegisters) return stmt;
  Stmts loads;
  const Expr value = rewrite(store->value, [&](const Expr& expr) {
    const auto* loaded = expr.as<Load>();
    const auto is_in_registers = [](const Expr& each) {
      return each.as<Load>() && each.as<Load>()->view.space() != Space::Shared &&
             each.as<Load>()->view.space() != Space::Global;
    };
    if (!loaded || uses(expr, loop.vars[1]) || expr.type().lanes > 1 ||
        contains(expr, is_in_registers))
      return expr;
    const View factor = whole(make_storage(loaded->view.name() + "_rows", Space::Fragment,
                                           expr.type(), {loop.extents[0]}, stmt.location()));
    const Var row("row", kInt32);
    const Stmt fill = stmt.with(Store{factor, {row}, substitute(expr, {{loop.vars[0].id(), row}})});
    loads.push_back(stmt.with(Allocate{factor.storage, rows}));
    loads.push_back(stmt.with(Parallel{{row}, {loop.extents[0]}, fill, rows}));
    return load(factor, {loop.vars[0]});
  });
  if (loads.empty()) return stmt;
  loop.body = loop.body.with(Store{store->view, store->indices, value});
  return seq({seq(loads), stmt.with(loop)});
}

// Only the first use of a result waits for it.
Stmt split_after_gemms(const Stmt& body) {
  Stmts stmts = statements(body);
  std::vector<Storage> awaited;
  for (Stmt& stmt : stmts) {
    if (const auto* gemm = stmt.as<Gemm>(); gemm && gemm->op == Op::TileWgmma)
      awaited.push_back(gemm->c.view.storage);
    if (stmt.as<Parallel>() &&
        std::erase_if(awaited, [&](const Storage& result) { return touches(stmt, result); }) > 0)
      stmt = split_loads(stmt);
  }
  return seq(stmts);
}

}  // namespace

void load_factors_early(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site&) {
    if (!calls(kernel, Op::TileWgmma) || is_scheduled_by_hand(kernel)) return kernel;
    return rewrite(
        kernel, [](const Stmt& stmt) { return stmt.as<Seq>() ? split_after_gemms(stmt) : stmt; });
  });
}

}  // namespace tirc::passes
