// Drops a copy from a tensor whose destination still holds what the same copy put there:
//
//   copy(X[row, :], x)                  copy(X[row, :], x)
//   reduce_max(x, peak)         ->      reduce_max(x, peak)
//   copy(X[row, :], x)
//
// A two-pass softmax has this form where its row is one tile long. In a pipelined loop, the second
// copy would also keep the tile from being fetched ahead.
#include <algorithm>

#include "passes/analysis/effects.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

bool is_same_region(const Region& a, const Region& b) {
  return equal(a.view, b.view) && equal(a.origin, b.origin) && equal(a.extents, b.extents);
}

bool is_plain_fetch(const Stmt& stmt) {
  const auto* copy = stmt.as<Copy>();
  return copy && copy->op == Op::TileCopy && copy->source.view.space() == Space::Global &&
         copy->destination.view.space() != Space::Global &&
         !contains_expr(stmt, [](const Expr& each) { return has_effect(each); });
}

bool repeats_one_of(const Stmt& stmt, const Stmts& earlier, const Function& function) {
  const Copy& copy = *stmt.as<Copy>();
  const auto last = std::find_if(earlier.rbegin(), earlier.rend(), [&](const Stmt& each) {
    return is_plain_fetch(each) && is_same_region(each.as<Copy>()->source, copy.source) &&
           is_same_region(each.as<Copy>()->destination, copy.destination);
  });
  if (last == earlier.rend()) return false;
  const Effects between = effects_of(seq(Stmts(last.base(), earlier.end())), function);
  // Other threads may have been told that the tile is theirs.
  return between.acquires <= SyncScope::ThreadSet && between.releases <= SyncScope::ThreadSet &&
         count_accesses(stmt, copy.destination.view.storage) == 1 &&
         !any_access(stmt, [&](const Access& access) {
           return may_change(between, access.view.storage, function);
         });
}

}  // namespace

void drop_repeated_copies(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    return rewrite(kernel, [&](const Stmt& body) {
      if (!body.as<Seq>()) return body;
      Stmts kept;
      for (const Stmt& stmt : body.as<Seq>()->stmts)
        if (!is_plain_fetch(stmt) || !repeats_one_of(stmt, kept, site.function()))
          kept.push_back(stmt);
      return kept.size() == body.as<Seq>()->stmts.size() ? body : seq(kept);
    });
  });
}

}  // namespace tirc::passes
