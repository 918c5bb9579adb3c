// Which values are a thread's own: those that follow from its number. Uniformity says what may
// differ between threads, and this says what is meant to.
#pragma once

#include "passes/analysis/loop_accesses.h"

namespace tirc::passes {

class ThreadValues {
 public:
  explicit ThreadValues(const Stmt& kernel);

  // Whether it takes the thread's number by some way that leads through no shuffle, vote or atomic,
  // any of which may give all threads the same.
  bool is_own(const Expr& expr) const;
  // Whether it also takes what the thread loads from a place of its own.
  bool is_own_data(const Expr& expr) const;
  // Whether it takes, by such a way, an element of memory with an index that passes `test`.
  bool loads_own(const Expr& expr, FunctionRef<bool(const Expr&)> test) const;
  // Whether it takes the result of a shuffle, a vote or an atomic.
  bool is_exchanged(const Expr& expr) const;
  // Whether such a result is meant to single threads out: it is a scan's or a ticket, or a
  // condition compares it with what is the thread's own.
  bool picks_lanes(const Expr& condition) const;
  // Whether a Parallel loop can tell which thread runs an iteration.
  bool knows_its_thread(const Stmt& loop) const;

 private:
  bool takes(const Expr& expr, FunctionRef<bool(const Expr&)> source) const;

  const Var thread_;
  const Sources sources_;
};

}  // namespace tirc::passes
