// How a TileLang kernel or macro binds names.
#pragma once

#include "frontend/dialects/tilelang/names.h"
#include "frontend/dialects/trace/control_flow.h"

namespace tirc::tilelang {

// A name holds a Python value, an immutable snapshot of a run-time value, or a reference that
// assignment stores through. The body is traced once, so only a reference can carry a value out of
// a branch or round a loop; where a name seems to, that is reported.
class BodyRules : public ControlFlow {
 public:
  using ControlFlow::ControlFlow;

  MaybeFlow statement(Frame& frame, const ast::Stmt& statement) override;
  Value bind(Frame& frame, const std::string& name, const Value& value) override;
  Value read(Frame& frame, const std::string& name, const Value& value) override;
  bool annotated(Frame& frame, const ast::AnnAssign& node) override;

 private:
  std::string_view changeable_scalar() const override { return "come from T.alloc_var"; }

  struct History {
    Value value;
    Moment bound = 0;
    Moment read = 0;
    Moment branch = 0;  // The device branch in which it replaced another value.
    Location location;
  };

  History& history_of(const std::string& name, const Value& value);
  void check_not_carried(const std::string& name, const History& old) const;

  std::map<std::string, History> names_;
  std::set<std::string> outer_variables_;  // Those of enclosing bodies that this one has read.
};

// T.macro.
void define_macros(Vocabulary& words);

}  // namespace tirc::tilelang
