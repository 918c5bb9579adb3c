// How a dialect runs a function's body in its own way: see Function::run.
#pragma once

#include "frontend/eval/value.h"

namespace tirc::eval {

class Frame;

// How a statement ended. Yield never reaches a dialect.
enum class Flow { Next, Break, Continue, Return, Yield };
using MaybeFlow = std::optional<Flow>;

// Every hook is asked first, and returns nothing (or false) to get Python's behaviour. A hook works
// through the Frame (frame.h), which evaluates, executes and assigns under these same rules.
//
// The rules cover one body, with its comprehensions (whose own `for` and `if` stay Python's).
// Functions and lambdas that it defines or calls are plain Python. Interpreter::location() is the
// construct in question when a hook is entered.
class Rules {
 public:
  virtual ~Rules() = default;

  // Asked before anything else about each statement, with nothing evaluated yet.
  virtual MaybeFlow statement(Frame& frame, const ast::Stmt& statement);

  // `name` is being given `value`, by `=`, `:=`, unpacking, `op=` or Frame::assign. Returns what to
  // keep under the name; Frame::find_local gives the old value. `def`, `class`, `import` and
  // comprehension variables do not come here.
  virtual Value bind(Frame& frame, const std::string& name, const Value& value);
  // `name`, local or not, was read and holds `value`. Returns what the expression gives. Plain
  // functions that capture the name see the kept value as it is.
  virtual Value read(Frame& frame, const std::string& name, const Value& value);

  // `target: annotation` and `target: annotation = value`, with nothing evaluated. Python ignores
  // the annotation and assigns.
  virtual bool annotated(Frame& frame, const ast::AnnAssign& node);
  // The value of an expression statement.
  virtual void discard(Frame& frame, const Value& value);

  virtual MaybeFlow run_if(Frame& frame, const ast::If& node, const Value& condition);
  virtual MaybeFlow run_for(Frame& frame, const ast::For& node, const Value& iterable);
  virtual MaybeFlow run_while(Frame& frame, const ast::While& node);
  virtual MaybeFlow run_break(Frame& frame);
  virtual MaybeFlow run_continue(Frame& frame);
  // Item `item` of a `with` evaluated to `context`. Frame::execute_with(node, item + 1) runs the
  // remaining items and the body. Python uses Object::enter and exit.
  virtual MaybeFlow run_with(Frame& frame, const ast::With& node, size_t item,
                             const Value& context);
  // Python makes `value` the function's result and ends with Flow::Return.
  virtual MaybeFlow run_return(Frame& frame, const Value& value);
  virtual bool run_assert(Frame& frame, const ast::Assert& node, const Value& condition);

  // `left and right`, `left or right`. `right` evaluates all that follows, and is called at most
  // once. The links of `a < b < c` come here too, as `and`.
  struct Lazy {
    virtual ~Lazy() = default;
    virtual Value operator()() const = 0;
  };
  virtual MaybeValue logical(Frame& frame, ast::LogicalOp op, const Value& left, const Lazy& right);
  virtual MaybeValue logical_not(Frame& frame, const Value& operand);
  virtual MaybeValue conditional(Frame& frame, const ast::Conditional& node,
                                 const Value& condition);
};

}  // namespace tirc::eval
