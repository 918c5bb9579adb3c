// Python's control flow, turned into the device's where it depends on a run-time value.
#pragma once

#include "frontend/dialects/trace/builder.h"
#include "frontend/dialects/trace/loop.h"
#include "frontend/eval/frame.h"

namespace tirc::trace {

// The rules for one run of a kernel's or a macro's body. A dialect adds how names are bound.
class ControlFlow : public eval::Rules {
 public:
  using Frame = eval::Frame;
  using MaybeFlow = eval::MaybeFlow;

  explicit ControlFlow(Session& session)
      : session_(session), builder_(session.builder()), started_(builder_.now()) {}

  MaybeFlow statement(Frame& frame, const ast::Stmt& statement) override;
  void discard(Frame& frame, const Value& value) override;
  MaybeFlow run_if(Frame& frame, const ast::If& node, const Value& condition) override;
  MaybeFlow run_for(Frame& frame, const ast::For& node, const Value& iterable) override;
  MaybeFlow run_while(Frame& frame, const ast::While& node) override;
  MaybeFlow run_break(Frame& frame) override;
  MaybeFlow run_continue(Frame& frame) override;
  MaybeFlow run_with(Frame& frame, const ast::With& node, size_t item,
                     const Value& context) override;
  MaybeFlow run_return(Frame& frame, const Value& value) override;
  bool run_assert(Frame& frame, const ast::Assert& node, const Value& condition) override;
  MaybeValue logical(Frame& frame, ast::LogicalOp op, const Value& left,
                     const Lazy& right) override;
  MaybeValue logical_not(Frame& frame, const Value& operand) override;
  MaybeValue conditional(Frame& frame, const ast::Conditional& node,
                         const Value& condition) override;

 protected:
  Session& session() const { return session_; }
  Builder& builder() const { return builder_; }
  Moment started() const { return started_; }

  // Runs the body of a device branch, a `while` or a `with`.
  virtual eval::Flow in_scope(Frame& frame, const ast::Body& body, FunctionRef<eval::Flow()> run);
  // Called once a device branch or loop has been emitted.
  virtual void after_scope() {}
  // What a scalar must be for a loop to change it.
  virtual std::string_view changeable_scalar() const = 0;
  // Emits `loop`, and gives `body` its indices.
  virtual void emit_loop(const Loop& loop, const std::vector<std::string>& names, LoopBody body);
  virtual void assign_indices(Frame& frame, const ast::Expr& target, const ir::Exprs& indices);
  // What a variable of a loop over a Python value keeps of an item.
  virtual Value keep_item(const Value& item) = 0;

 private:
  void run_device_loop(Frame& frame, const ast::For& node, const Loop& loop);
  eval::Flow run_python_loop(Frame& frame, const ast::For& node, const Value& iterable);
  void leave_loop_body(ir::Op op);
  bool in_python_loop() const;

  Moment python_loop_ = 0;  // When the innermost loop over a Python value began, or 0.
  Session& session_;
  Builder& builder_;
  Moment started_;
};

// What a `for` statement calls its variables.
std::vector<std::string> target_names(const ast::Expr& target);

// `a, b = b, a` reads both before it writes either. Gives `value` with each part that unpacking
// hands to a target passed through `read`.
using ReadPart = FunctionRef<Value(const ast::Expr& target, const Value& part)>;
Value read_parts(Session& session, const ast::Expr& target, const Value& value, ReadPart read);
// Whether the assignment writes more than once.
bool has_several_targets(const ast::Assign& node);

// A lazy operand: the statements that computing it emitted, and its value.
struct Arm {
  ir::Stmt statements;
  ir::Expr value;
};

// The value of just one arm, in the type that both are promoted to.
ir::Expr choose(Session& session, const ir::Expr& condition, const Arm& if_true,
                const Arm& if_false);

// Nothing where the condition always holds.
void emit_assert(Session& session, const ir::Expr& condition, std::string message);

// T.If, T.Then and T.Else.
void define_explicit_branches(Vocabulary& words);

}  // namespace tirc::trace
