// How a TileLang kernel or macro binds names.
#pragma once

#include "frontend/dialects/tilelang/names.h"
#include "frontend/dialects/trace/control_flow.h"

namespace tirc::tilelang {

// A name holds a Python value, an immutable snapshot of a run-time value, or a reference that
// assignment stores through. See trace/python_state.h for what device control flow does to it.
class BodyRules : public ControlFlow {
 public:
  using ControlFlow::ControlFlow;

  MaybeFlow statement(Frame& frame, const ast::Stmt& statement) override;
  Value bind(Frame& frame, const std::string& name, const Value& value) override;
  Value read(Frame& frame, const std::string& name, const Value& value) override;
  bool annotated(Frame& frame, const ast::AnnAssign& node) override;

 private:
  std::string_view changeable_scalar() const override { return "come from T.alloc_var"; }
  Value keep_item(const Value& item) override;

  std::set<std::string> outer_variables_;  // Those of enclosing bodies that this one has read.
};

// T.macro.
void define_macros(Vocabulary& words);

}  // namespace tirc::tilelang
