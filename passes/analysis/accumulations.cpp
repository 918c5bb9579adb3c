#include "passes/analysis/accumulations.h"

#include "passes/analysis/accesses.h"

namespace tirc::passes {

bool only_accumulates(const Stmt& stmt, const Storage& accumulator) {
  if (stmt.as<Seq>() || !touches(stmt, accumulator) || can_leave(stmt)) return false;
  return !contains(stmt, [&](const Stmt& each) {
    if (each.as<Kernel>() || (each.as<ThreadSet>() && touches(each, accumulator))) return true;
    if (each.as<Allocate>()) return each.as<Allocate>()->storage == accumulator;
    int accesses = 0;
    for_each_own_access(
        each, [&](const Access& access) { accesses += access.view.storage == accumulator; });
    return accesses > (each.as<Gemm>() && each.as<Gemm>()->c.view.storage == accumulator ? 1 : 0);
  });
}

Stmt rewrite_accumulations(const Stmt& stmt, const Storage& accumulator,
                           FunctionRef<Stmt(const Stmt&)> change) {
  if (!touches(stmt, accumulator)) return stmt;
  if (only_accumulates(stmt, accumulator)) return change(stmt);
  const auto inside = [&](const Stmt& each) {
    return rewrite_accumulations(each, accumulator, change);
  };
  if (!stmt.as<Seq>()) return map_bodies(stmt, inside);
  Stmts stmts = statements(stmt);
  for (Stmt& each : stmts) each = inside(each);
  return seq(stmts);
}

}  // namespace tirc::passes
