// wgmma and tcgen05 can overwrite their accumulator, so a clear just before them costs nothing:
//
//   clear(s); gemm(q, k, s)      ->      gemm(q, k, s, clear=True)
#include <algorithm>

#include "passes/analysis/accesses.h"
#include "passes/analysis/tile_fills.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// A loop that is entered with `accumulator` cleared, and clears it again after its last use, might
// as well clear it first:
//
//   clear(part)                           for k in range(n):
//   for k in range(n):                        clear(part)
//       gemm(a, b, part)           ->         gemm(a, b, part)
//       total += part                         total += part
//       clear(part)                       clear(part)
Stmt clear_first(const Stmt& stmt, const Storage& accumulator) {
  const auto* loop = stmt.as<For>();
  if (!loop || can_leave(loop->body) || touches(stmt.with(Evaluate{loop->extent}), accumulator))
    return {};
  Stmts stmts = statements(loop->body);
  const auto last = std::find_if(stmts.rbegin(), stmts.rend(),
                                 [&](const Stmt& each) { return touches(each, accumulator); });
  if (cleared_fragment(*last) != accumulator) return {};
  std::rotate(stmts.begin(), last.base() - 1, last.base());
  return map_bodies(stmt, [&](const Stmt&) { return seq(stmts); });
}

Stmt fold(const Stmt& body) {
  Stmts stmts = statements(body);
  for (auto stmt = stmts.begin(); stmt != stmts.end(); ++stmt) {
    const Storage accumulator = cleared_fragment(*stmt);
    if (!accumulator) continue;
    const auto next = std::find_if(stmt + 1, stmts.end(), [&](const Stmt& later) {
      return touches(later, accumulator) || can_leave(later);
    });
    if (const Stmt loop = next == stmts.end() ? Stmt() : clear_first(*next, accumulator)) {
      const Stmt folded = map_bodies(loop, [](const Stmt& inner) { return fold(inner); });
      if (count_accesses(folded, accumulator) < count_accesses(loop, accumulator)) {
        *next = seq({folded, *stmt});
        *stmt = seq({});
      }
      continue;
    }
    const Gemm* gemm = next == stmts.end() ? nullptr : next->as<Gemm>();
    if (!gemm || (gemm->op != Op::TileWgmma && gemm->op != Op::TileTensorGemm) ||
        gemm->c.view.storage != accumulator || gemm->a.view.storage == accumulator ||
        !is_pure(gemm->clear) || !equal(gemm->c.extents, accumulator->shape))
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
