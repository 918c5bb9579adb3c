// How the body of a TVMScript function or macro binds names.
#pragma once

#include "frontend/dialects/trace/control_flow.h"
#include "frontend/dialects/tvmscript/script.h"

namespace tirc::tvmscript {

// What `T.ret(value)` gives; as a statement it is a `return`.
struct Returned final : eval::Object {
  explicit Returned(Value result) : value(std::move(result)) {}
  std::string type_name() const override { return "T.ret"; }

  const Value value;
};

// Every loop, `with` and device branch is a scope: its names end with it, and may hide outer ones.
// Where a plain assignment hides a name, Python would have changed it. If the scope never reads the
// new value, that is what was meant; otherwise it could be either, and the name is in doubt.
class ScriptRules : public ControlFlow {
 public:
  ScriptRules(Session& session, Generation generation, const eval::Function& function);
  ~ScriptRules() override;

  MaybeFlow statement(Frame& frame, const ast::Stmt& statement) override;
  Value bind(Frame& frame, const std::string& name, const Value& value) override;
  Value read(Frame& frame, const std::string& name, const Value& value) override;
  bool annotated(Frame& frame, const ast::AnnAssign& node) override;
  void discard(Frame& frame, const Value& value) override;
  MaybeFlow run_with(Frame& frame, const ast::With& node, size_t item,
                     const Value& context) override;

 protected:
  Script& script() const { return Script::of(session()); }
  bool in_inner_scope() const { return scopes_.size() > 1; }

 private:
  struct Hiding {
    Location location;
    bool is_read = false;
  };
  struct Scope {
    const ast::Body* body;
    eval::NamedValues outer;         // The names as they were when it opened.
    std::set<std::string> assigned;  // The scalars that it has made.
    std::map<std::string, Hiding> hidden;
    std::set<std::string> declared;  // As its own: a loop's variables, and by an annotation.
  };

  eval::Flow in_scope(Frame& frame, const ast::Body& body, FunctionRef<eval::Flow()> run) override;
  std::string_view changeable_scalar() const override;
  void emit_loop(const Loop& loop, const std::vector<std::string>& names, LoopBody body) override;
  void assign_indices(Frame& frame, const ast::Expr& target, const ir::Exprs& indices) override;
  Value keep_item(const Value& item) override;
  MaybeFlow run_expression(Frame& frame, const ast::ExprStmt& node);
  MaybeFlow run_assignment(Frame& frame, const ast::Assign& node);
  Value bind_scalar(Frame& frame, const std::string& name, const Value& value);
  Value name_size(Frame& frame, const std::string& name, const ir::Var& size);
  void note_hiding(const std::string& name, const Location& location);

  const Generation generation_;
  std::vector<Scope> scopes_;
  Frame* const caller_;
  const ast::Stmt* statement_ = nullptr;
};

// What a name keeps of `value`: nothing that later stores could change.
Value freeze(Session& session, const std::string& name, const Value& value);

}  // namespace tirc::tvmscript
