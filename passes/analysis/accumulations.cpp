#include "passes/analysis/accumulations.h"

#include "passes/analysis/accesses.h"

namespace tirc::passes {

bool only_accumulates(const Stmt& stmt, const Storage& sums) {
  if (stmt.as<Seq>() || !touches(stmt, sums) || can_leave(stmt)) return false;
  return !contains(stmt, [&](const Stmt& each) {
    if (each.as<Kernel>() || (each.as<ThreadSet>() && touches(each, sums))) return true;
    if (each.as<Allocate>()) return each.as<Allocate>()->storage == sums;
    int accesses = 0;
    for_each_own_access(each,
                        [&](const Access& access) { accesses += access.view.storage == sums; });
    return accesses > (each.as<Gemm>() && each.as<Gemm>()->c.view.storage == sums ? 1 : 0);
  });
}

Stmt rewrite_accumulations(const Stmt& stmt, const Storage& sums,
                           FunctionRef<Stmt(const Stmt&)> change) {
  if (!touches(stmt, sums)) return stmt;
  if (only_accumulates(stmt, sums)) return change(stmt);
  const auto inside = [&](const Stmt& each) { return rewrite_accumulations(each, sums, change); };
  if (!stmt.as<Seq>()) return map_bodies(stmt, inside);
  Stmts stmts = statements(stmt);
  for (Stmt& each : stmts) each = inside(each);
  return seq(stmts);
}

}  // namespace tirc::passes
