// Orders a loop's GEMMs so that the tensor cores have work while a result is consumed.
//
//   gemm(ds, q, dk)            # Only accumulates.         copy(ds, staged)
//   copy(ds, staged)                                       gemm(staged, k, dq)
//   gemm(staged, k, dq)                            ->      gemm(ds, q, dk)
//   atomic_add(Sums, dq)                                   atomic_add(Sums, dq)   # Beside dk's
//   GEMM.
#include <algorithm>

#include "passes/analysis/effects.h"
#include "passes/analysis/scheduling.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// Each is followed by its wait.
bool is_wgmma(const Stmt& stmt) { return stmt.as<Gemm>() && stmt.as<Gemm>()->op == Op::TileWgmma; }

Stmt sink(const Stmt& body, const Function& function) {
  Stmts stmts = statements(body);
  const auto is_consumed = [&](const Stmt& gemm) {
    return std::ranges::any_of(stmts, [&](const Stmt& each) {
      return !is_wgmma(each) && !as_call(each, Op::WgmmaWait) &&
             touches(each, gemm.as<Gemm>()->c.view.storage);
    });
  };
  const auto last = std::find_if(stmts.rbegin(), stmts.rend(), is_wgmma);
  if (last == stmts.rend() || !is_consumed(*last)) return body;
  const auto before = std::find_if(last + 1, stmts.rend(), is_wgmma);
  if (before == stmts.rend() || is_consumed(*before)) return body;
  const auto first = before.base() - 1, end = last.base() + 1;
  const Stmt passed = seq(Stmts(first + 2, end));
  if (can_leave(passed) || must_precede(seq({first[0], first[1]}), passed, function)) return body;
  std::rotate(first, first + 2, end);
  return seq(stmts);
}

}  // namespace

void sink_gemms(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    if (is_scheduled_by_hand(kernel)) return kernel;
    return rewrite(kernel, [&](const Stmt& stmt) {
      if (!is_sequential_loop(stmt) || getenv("TIRC_NO_SINK")) return stmt;
      return map_bodies(stmt, [&](const Stmt& body) { return sink(body, site.function()); });
    });
  });
}

}  // namespace tirc::passes
