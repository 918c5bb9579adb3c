// The names that a function's signature gives to its body.
#pragma once

#include "frontend/dialects/tvmscript/script.h"

namespace tirc::tvmscript {

// While it lives, it reads the quoted sizes of the function that is traced.
class Signature {
 public:
  Signature(Session& session, eval::Function& function, eval::NamedValues given = {});
  ~Signature();
  Signature(const Signature&) = delete;
  Signature& operator=(const Signature&) = delete;

  // Declares the sizes that the parameter's annotation is the first to name.
  Value type_of(const ast::Parameter& parameter);
  // The variable of a scalar parameter, which a shape before it may have used.
  ir::Var scalar(const ast::Parameter& parameter, const Value& type);

  MaybeValue find(const std::string& name) const;
  void set(const std::string& name, const Value& value);
  // Runs the body.
  Value run(eval::Rules& rules);

 private:
  Value evaluate(const ast::Expr& expr, bool is_quoted);
  void declare(const std::string& name, bool is_quoted);

  Session& session_;
  eval::Function& function_;
  eval::NamedValues locals_;
  std::function<Value(const std::string&)> outer_quoted_;
};

// Traces a call of one function from another, in place.
Value inline_call(Session& session, eval::Function& function, Generation generation,
                  const eval::NamedValues& constants, const Arguments& arguments);
// Refuses an arm of T.if_then_else that holds a call which has already run, whichever arm is taken.
void check_lazy(Session& session, const Value& arm);

}  // namespace tirc::tvmscript
