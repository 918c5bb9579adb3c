// T.macro and T.inline.
#pragma once

#include "frontend/dialects/tvmscript/script.h"

namespace tirc::tvmscript {

// Its arguments are expressions, so it can assign to a variable that it is given.
class Macro final : public eval::Object {
 public:
  Macro(Value function, Generation generation, bool is_hygienic)
      : function_(std::move(function)), generation_(generation), is_hygienic_(is_hygienic) {}

  // Whether a call may assign to a variable of the caller's, given by this name or not given.
  bool may_assign(Interpreter& in, const std::string& name, bool is_passed) const;

  std::string type_name() const override { return "macro"; }
  bool is_callable() const override { return true; }
  bool binds_self() const override { return true; }
  MaybeValue call(Interpreter& in, const Arguments& arguments) override;

 private:
  Value function_;
  Generation generation_;
  bool is_hygienic_;  // Otherwise it sees the names of its caller.
};

}  // namespace tirc::tvmscript
