#include <algorithm>

#include "passes/analysis/accesses.h"
#include "passes/analysis/tile_fills.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

Stmt fold(const Stmt& body) {
  Stmts stmts = statements(body);
  for (auto stmt = stmts.begin(); stmt != stmts.end(); ++stmt) {
    const Storage sums = cleared_fragment(*stmt);
    if (!sums) continue;
    const auto next = std::find_if(stmt + 1, stmts.end(), [&](const Stmt& later) {
      return touches(later, sums) || can_leave(later);
    });
    const Gemm* gemm = next == stmts.end() ? nullptr : next->as<Gemm>();
    if (!gemm || (gemm->op != Op::TileWgmma && gemm->op != Op::TileTensorGemm) ||
        gemm->c.view.storage != sums || gemm->a.view.storage == sums || !is_pure(gemm->clear) ||
        !equal(gemm->c.extents, sums->shape))
      continue;
    Gemm clearing = *gemm;
    clearing.clear = boolean(true);
    *next = next->with(clearing);
    *stmt = seq({});
  }
  return seq(stmts);
}

}  // namespace

void fold_clears(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site&) {
    return rewrite(kernel, [](const Stmt& stmt) { return stmt.as<Seq>() ? fold(stmt) : stmt; });
  });
}

}  // namespace tirc::passes
