// One running body: a function's, a class's, or a top-level statement.
#pragma once

#include <exception>

#include "frontend/eval/class.h"
#include "frontend/eval/rules.h"
#include "frontend/eval/value.h"

namespace tirc::eval {

class Function;
class Module;
struct NameUses;
struct Slot;

// The variables of a function call, a class body or a comprehension.
class Scope final : public Object {
 public:
  enum class Kind { Function, Class, Comprehension };
  Scope(Kind scope_kind, std::shared_ptr<Scope> enclosing, const NameUses* bound = nullptr)
      : kind(scope_kind), parent(std::move(enclosing)), names(bound) {}
  std::string type_name() const override { return "scope"; }
  void drop_references() override { variables.clear(); }

  const Kind kind;
  const std::shared_ptr<Scope> parent;  // Null where the module's names come next.
  const NameUses* const names;          // What the body binds and declares. May be null.
  Namespace variables;
};

class Frame {
 public:
  // `scope` is null at top level, and `rules` for plain Python.
  Frame(Interpreter& in, Module& module, std::shared_ptr<Scope> scope, Rules* rules = nullptr);

  Interpreter& interpreter() const { return in_; }
  Module& module() const { return module_; }
  Rules* rules() const { return rules_; }
  bool is_top_level() const { return !own_scope(); }

  Value evaluate(const ast::Expr& expr);
  Arguments evaluate_arguments(const ast::Exprs& positional,
                               const std::vector<ast::Keyword>& keywords);
  Flow execute(const ast::Body& body);
  Flow execute(const ast::Stmt& statement);
  // The items of a `with` from `first_item` on, and its body.
  Flow execute_with(const ast::With& node, size_t first_item);
  // Unpacks, and stores to names, attributes and subscripts. Names go through Rules::bind, unless
  // `directly`: that is for variables that the dialect itself introduces, such as a loop's.
  void assign(const ast::Expr& target, const Value& value, bool directly = false);

  // None of these goes through the rules.
  MaybeValue find_local(const std::string& name) const;
  // Local, enclosing, global or builtin. `is_read` says that the program itself is reading it.
  MaybeValue find(const std::string& name, bool is_read = false);
  void set(const std::string& name, const Value& value);
  void unset(const std::string& name);
  Slot slot_of(const std::string& name) const;  // Where set() would store.
  const NamedValues& locals() const;

  // What `return` gave, or the last `yield`.
  Value result;

  // Continues a generator's body after Flow::Yield. The `yield` gives `sent`, or raises `thrown`.
  Flow resume(const ast::Body& body, Value sent, std::exception_ptr thrown);

 private:
  friend class Evaluator;
  friend class Executor;

  // How far a statement had come when a `yield` inside it suspended the frame.
  struct Progress {
    size_t stage = 0;
    Value held;
    std::exception_ptr error;
    Flow flow = Flow::Next;
  };

  void bind(const std::string& name, const Value& value);
  Scope* owner_of(const std::string& name) const;
  Scope* scope_to_change(const std::string& name);
  void unpack(const ast::Exprs& targets, const Value& value, bool directly);
  std::shared_ptr<Scope> capture();
  Scope* own_scope() const;
  Value read(const std::string& name);
  Value with_defaults(std::shared_ptr<Function> function);

  Interpreter& in_;
  Module& module_;
  std::shared_ptr<Scope> scope_;
  Rules* rules_;
  std::vector<Progress> suspended_;  // Innermost first; empty unless suspended or resuming.
  Value sent_;
  std::exception_ptr thrown_;
  int import_guards_ = 0;  // Enclosing `try` statements that expect an import to fail.
};

}  // namespace tirc::eval
