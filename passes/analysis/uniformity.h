// Which values and branches are the same in all threads that reach them.
#pragma once

#include "passes/analysis/accesses.h"

namespace tirc::passes {

class Uniformity {
 public:
  explicit Uniformity(const Stmt& kernel);

  bool is_uniform(const Expr& expr) const;
  // Whether threads may disagree on running a body of this If, For or While, or on how often.
  bool diverges(const Stmt& stmt) const;
  // Whether only some threads may take a break or continue of this loop.
  bool is_left_divergently(const Stmt& loop) const;
  // For a statement that the threads which skipped it will now go through, without its values.
  void forget(const Stmt& stmt);

 private:
  void propagate(const Stmt& stmt, bool divergent, bool in_parallel);
  bool leaves_divergently(const Stmt& stmt, bool divergent) const;

  IdSet varying_;  // Variables, and storages in registers.
};

}  // namespace tirc::passes
