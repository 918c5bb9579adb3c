#include "passes/analysis/block_values.h"

#include <utility>

#include "passes/analysis/scheduling.h"

namespace tirc::passes {

BlockValues::BlockValues(const Stmt& body, IdSet axes) : vars_(std::move(axes)) {
  size_t known = 0;
  do {
    known = vars_.size() + storages_.size();
    spread(body, false);
  } while (known != vars_.size() + storages_.size());
}

bool BlockValues::may_differ(const Expr& expr) const {
  return !is_independent(expr, vars_, storages_) ||
         contains(expr, [](const Expr& each) { return as_call(each, Op::ClusterRank) != nullptr; });
}

bool BlockValues::may_differ(const Stmt& stmt) const {
  bool differs = may_end_early(stmt);
  for_each_expr(stmt, [&](const Expr& expr) { differs = differs || may_differ(expr); });
  return differs;
}

void BlockValues::spread(const Stmt& stmt, bool differs) {
  differs = differs || may_differ(stmt);
  if (differs)
    for (const Var& var : bound_vars(stmt)) vars_.insert(var.id());
  for_each_own_access(stmt, [&](const Access& access) {
    differs |= access.reads && storages_.contains(access.view.storage->id);
  });
  for_each_own_access(stmt, [&](const Access& access) {
    if (differs && access.writes) storages_.insert(access.view.storage->id);
  });
  for_each_body(stmt, [&](const Stmt& body) { spread(body, differs); });
}

}  // namespace tirc::passes
