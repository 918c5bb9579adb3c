// Lets one thread at a time run the statements between the read of an element and its update.
#pragma once

#include "passes/analysis/loop_accesses.h"

namespace tirc::passes {

// A store to an element that several threads may reach, on the way out through the statements
// around it, to those that read the old value.
struct OpenUpdate {
  Stmt store;
  Expr element;
  Exprs inputs;  // The value, and the conditions that it is stored under.
  // Data pick the element. Otherwise a read that all threads make gives all the same old value.
  bool is_scattered = false;
};

class Turns {
 public:
  Turns(const Stmt& kernel, const Function& function, Diagnostics& diagnostics);

  // Whether a thread can get through `stmt` while the others stand still.
  bool can_run_alone(const Stmt& stmt) const;
  // Run by each of `threads` in order. What `body` defines is still defined afterwards.
  Stmt one_by_one(const Stmt& body, const Shape& threads) const;
  // `stmts`, in which `updates[i]` are those inside statement i, with turns round each update that
  // reads its old value here. Those that may read it further out are added to `open`. Turns
  // need barriers, so an update is an error unless the threads `can_meet` at one.
  Stmt round_updates(const Stmts& stmts, const std::vector<std::vector<OpenUpdate>>& updates,
                     const Shape& threads, bool can_meet, std::vector<OpenUpdate>& open) const;

 private:
  const Var thread_;
  const IdSet written_;
  Diagnostics& diagnostics_;
};

}  // namespace tirc::passes
