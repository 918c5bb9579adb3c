// Plain Python that asks about a run-time value.
//
// Python cannot wait for the kernel, so the operation runs once for each answer, and the kernel
// picks among the results:
//
//   def nonzero(x):
//       if x == 0:                B[i] = nonzero(A[i])
//           return 1      gives   B[i] = if_then_else(A[i] == 0, 1, A[i])
//       return x
//
// This holds only of an operation that emits no statement and changes no older Python value.
#pragma once

#include "frontend/dialects/trace/builder.h"

namespace tirc::trace {

// One operation of a program: a call, a comparison or a subscript.
class Paths {
 public:
  Paths(Session& session, FunctionRef<Value()> operation);
  Paths(const Paths&) = delete;
  ~Paths();

  Value explore() { return explore(0); }

  // The innermost whose operation is running, or null.
  static Paths* current(const Session& session);
  // Whether `condition` holds on the present path. Refused where there is none and no proof.
  static bool decide(Session& session, const ir::Expr& condition);

 private:
  struct Decision {
    ir::Expr condition;
    bool answer;
    Location location;
  };

  Value explore(size_t fixed);
  Value run_once();
  Value join(const Decision& decision, const Value& if_true, const Value& if_false);
  MaybeValue select(const ir::Expr& condition, const Value& if_true, const Value& if_false) const;
  ir::Exprs facts() const;

  Session& session_;
  FunctionRef<Value()> operation_;
  Paths* const outer_;
  Paths* const enclosing_;  // The same, unless that belongs to other work.
  Builder* const builder_;
  const Place start_;
  bool has_changed_objects_ = false;
  const eval::Journal::Span span_;
  const uint64_t first_epoch_ = eval::current_epoch();
  std::vector<Decision> decisions_;
  size_t asked_ = 0;  // Of the decisions, in the present run.
  int runs_ = 0;
};

}  // namespace tirc::trace
