// The loads and stores of a loop whose iterations run side by side, and what each rests on.
#pragma once

#include <map>

#include "passes/analysis/accesses.h"

namespace tirc::passes {

struct LoopAccess {
  Expr element;  // The Load itself, or an Address for a store.
  View view;
  Exprs indices;
  bool writes = false;
  Stmt stmt;
  Exprs conditions;  // Under which it happens, within the loop.
  Stmts inner_loops;
};

// In the order in which an iteration makes them. Atomics are not among them.
std::vector<LoopAccess> loop_accesses(const Stmt& body);

// Traces values back through the names and local arrays that a body sets.
class Sources {
 public:
  enum class Through { Values, ValuesAndConditions };

  explicit Sources(const Stmt& body, Through through = Through::ValuesAndConditions);

  // Whether `expr`, or anything in the body that it is computed from, satisfies `test`.
  bool any(const Expr& expr, FunctionRef<bool(const Expr&)> test) const;
  bool depends_on(const Expr& expr, const Var& var) const;

 private:
  std::map<uint64_t, Exprs> values_;  // By variable or storage.
};

}  // namespace tirc::passes
