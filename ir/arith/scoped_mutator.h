#pragma once

#include "ir/arith/analyzer.h"
#include "ir/function.h"
#include "ir/visitor.h"

namespace tirc::ir {

// A Mutator whose analyzer knows what holds at the current node: the ranges of loop, block and
// thread variables, Let values, thread sets, enclosing conditions (of If, IfThenElse, And and Or)
// and earlier Assume and Assert statements. An override that wants facts for a node's children
// calls the version here.
class ScopedMutator : public Mutator {
 public:
  // Rewrites the function's body, knowing that its sizes and tensors' extents are not negative.
  // Its other scalars are data.
  void run(Function& function);

  Expr mutate_expr(const Expr& expr) override;
  Stmt mutate_stmt(const Stmt& stmt) override;

 protected:
  Stmt mutate_body(const Stmt& owner, const Stmt& body) override;

  Analyzer& analyzer() { return analyzer_; }

 private:
  Stmt mutate_sequence(const Stmt& stmt);
  void enter(const Stmt& owner, const Stmt& body);
  void learn_after(const Stmt& stmt);

  Analyzer analyzer_;
  Var thread_var_;  // Of the enclosing kernel, where it has just one.
};

// Simplifies every expression; drops decided branches, empty statements, loops that never run, and
// Lets that are unused and have no effect; replaces a serial loop of one iteration by its body.
void simplify(Function& function);

}  // namespace tirc::ir
