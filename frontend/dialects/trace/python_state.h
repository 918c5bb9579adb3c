// What a device branch or loop does to the Python values around it.
//
// A body is traced once, but runs as the kernel decides. So its changes to older names, attributes
// and items are taken back (see eval/journal.h), and each of those then gets what it has on the
// device. A number is kept in a local variable:
//
//   s = 0                        s_var = 0
//   for k in range(n):           for k in range(n):
//       s += A[k]        gives       s = s_var;  s_var = s + A[k]
//   B[0] = s                     s = s_var;  B[0] = s
//
// A short loop that carries anything else, such as swapped buffers, is unrolled. In the remaining
// cases the place is in doubt, and reading it is an error.
#pragma once

#include "frontend/dialects/trace/builder.h"

namespace tirc::trace {

// An arm of a device `if`.
class TracedArm {
 public:
  TracedArm(Session& session, const ir::Expr& condition, FunctionRef<void()> trace);

  // Emits the `if`, and leaves in each place what it has after it.
  static void emit_if(Session& session, const ir::Expr& condition, TracedArm& if_true,
                      TracedArm& if_false);

 private:
  struct Outcome {
    eval::Edit edit;
    ir::Expr number;  // Null unless a variable can hold the new value.
    bool outlives_arm = false;
  };

  const Outcome* outcome_of(const eval::Slot& slot) const;

  ir::Stmt body_;
  std::vector<Outcome> outcomes_;
};

// A device loop, or a nest of them that has one body.
class TracedLoop {
 public:
  struct Traits {
    bool is_parallel = false;
    bool surely_runs = false;
    std::function<bool()> can_unroll;  // May be empty.
  };
  enum class Next { Done, TraceAgain, Unroll };

  TracedLoop(Session& session, Traits traits);

  // Call inside the loop, around its body.
  void trace_body(FunctionRef<void()> body);
  // Call once the loop has been emitted. Unless that is Done, the loop is taken back.
  Next finish();

 private:
  struct Variable {
    eval::Slot slot;
    Value first;
    ir::View view;
  };
  struct Outcome {
    eval::Edit edit;
    ir::Expr number;               // Null unless a variable can hold the new value.
    std::optional<ir::View> last;  // Holds the latest, of a place that is not carried.
    bool ended_inside = false;     // The new value ended with an inner block.
    ir::Expr unrelated_if_live;    // See show_unrelated.
    ir::Expr formula;              // See integer_formula.
  };

  ir::View make_variable(const eval::Slot& slot, const Value& first, ir::Type type);
  void store_carried(const std::vector<eval::Edit>& edits);
  void add_outcome(const eval::Edit& edit, const Place& body_start);
  bool only_reuses_name(const Outcome& outcome) const;
  bool is_carried(const Outcome& outcome) const;
  Next prepare_for_carrying();
  void leave(const Outcome& outcome);

  Session& session_;
  Builder& builder_;
  const Traits traits_;
  const Location location_;
  const Place start_;
  const bool has_locals_;
  const Diagnostics messages_;
  const size_t finishers_;

  std::vector<Variable> carried_;
  std::vector<eval::Slot> doubted_;
  // Of the latest trace.
  std::vector<Outcome> outcomes_;
  bool has_exits_ = false;
};

// For a block that no TracedArm or TracedLoop looks after, such as `with T.Then()`.
void doubt_edits(Session& session, const std::vector<eval::Edit>& edits, bool is_loop);

// False for a run-time value or a buffer whose block has ended.
bool is_usable(const Builder& builder, const Value& value);

// The error for reading `slot`, which device control flow changes at `location`.
Diagnostic doubt_about(Session& session, const eval::Slot& slot, const Location& location,
                       bool is_loop);

// Removes the variables made here that nothing reads.
ir::Stmt without_unused_variables(const ir::Stmt& body, const KeptValues& kept);

}  // namespace tirc::trace
