// Functions written in Python and in C++, and how arguments meet their parameters.
#pragma once

#include <functional>
#include <map>

#include "frontend/eval/class.h"
#include "frontend/eval/value.h"

namespace tirc::eval {

class Dict;
class Module;
class Rules;
class Scope;

// A `def` or a `lambda`, with its closure. Decorators are ordinary calls: a native decorator gets
// this object and returns whatever is to take its name.
class Function final : public Object {
 public:
  Function(const ast::Stmt& definition, Module& module, std::shared_ptr<Scope> closure);
  Function(const ast::Expr& lambda, Module& module, std::shared_ptr<Scope> closure);

  const std::string& name() const { return name_; }
  const Location& location() const { return location_; }
  const ast::FunctionDef* definition() const { return definition_; }  // Null for a lambda.
  const std::vector<ast::Parameter>& parameters() const;
  Module& module() const { return module_; }
  const std::shared_ptr<Scope>& closure() const { return closure_; }

  // Evaluated where the function was defined; one entry for each parameter.
  std::vector<MaybeValue> defaults;
  Namespace attributes;

  // Annotations are never evaluated unless asked for. This evaluates one of this function's in the
  // scope around it, as that is now, with `extra` names in front (say, earlier parameters).
  Value evaluate_annotation(Interpreter& in, const ast::Expr& annotation,
                            const NamedValues& extra = {}) const;

  // One value for each parameter: a Tuple for `*args`, a Dict for `**kwargs`. Raises TypeError.
  Values bind(Interpreter& in, const Arguments& arguments) const;

  // Runs the body under `rules`, or as plain Python if null, and gives what it returns. `locals`
  // are stored as they are, past Rules::bind; a parameter that is left out starts unbound.
  Value run(Interpreter& in, const NamedValues& locals, Rules* rules);

  // `functools.cache`, done in place so that a dialect still finds a Function under the name.
  void memoize(Interpreter& in);

  std::string type_name() const override { return "function"; }
  MaybeValue attribute(Interpreter& in, const std::string& name) override;
  bool set_attribute(Interpreter& in, const std::string& name, const Value& value) override;
  bool is_callable() const override { return true; }
  MaybeValue call(Interpreter& in, const Arguments& arguments) override;
  bool binds_self() const override { return true; }
  std::string repr(Interpreter& in) override;
  void drop_references() override;

 private:
  Value call_afresh(Interpreter& in, const Arguments& arguments);

  std::string name_;
  Location location_;
  const ast::FunctionDef* definition_ = nullptr;
  const ast::Lambda* lambda_ = nullptr;
  Module& module_;
  std::shared_ptr<Scope> closure_;
  std::shared_ptr<Dict> results_;  // Null unless memoized.
};

// The arguments of a native call, by parameter name or position, with the defaults filled in.
class Bound {
 public:
  Bound(const std::vector<ast::Parameter>& parameters, Values values, const Arguments& arguments)
      : parameters_(parameters), values_(std::move(values)), arguments_(arguments) {}

  const Value& operator[](std::string_view name) const { return values_[position(name)]; }
  const Value& operator[](int position) const { return values_.at(position); }
  // Whether the caller passed it.
  bool given(std::string_view name) const;
  // What `*args` collected.
  const Values& rest() const;
  // As the caller wrote them.
  const Arguments& arguments() const { return arguments_; }

 private:
  size_t position(std::string_view name) const;

  const std::vector<ast::Parameter>& parameters_;
  Values values_;
  const Arguments& arguments_;
};

using NativeBody = std::function<Value(Interpreter&, const Bound&)>;

// A function written in C++. The signature is Python's, with literals as defaults, and is parsed at
// the first call:
//
//   native("copy(src, dst, *, coalesced_width=None)", [](Interpreter& in, const Bound& args) {...})
//
// The name may have dots. A missing, repeated or unknown argument is an error at the call.
Value native(std::string signature, NativeBody body);

// The parameters and defaults of what native() made, as a lambda's. Empty for any other value.
MaybeValue native_signature(Interpreter& in, const Value& callable);

// A callable with a receiver in front of its arguments.
class Method final : public Object {
 public:
  Method(Value callable, Value first) : function(std::move(callable)), receiver(std::move(first)) {}

  std::string type_name() const override { return "method"; }
  MaybeValue attribute(Interpreter& in, const std::string& name) override;
  bool is_callable() const override { return true; }
  MaybeValue call(Interpreter& in, const Arguments& arguments) override;

  const Value function;
  const Value receiver;
};

inline Value bound_method(Value callable, Value first) {
  return make<Method>(std::move(callable), std::move(first));
}

}  // namespace tirc::eval
