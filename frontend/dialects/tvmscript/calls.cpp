// Calls from one function to another, which are inlined.
#include <algorithm>

#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/tvmscript/buffer.h"
#include "frontend/dialects/tvmscript/rules.h"
#include "frontend/dialects/tvmscript/signature.h"
#include "frontend/dialects/tvmscript/stores.h"
#include "frontend/dialects/tvmscript/types.h"
#include "ir/builder.h"

namespace tirc::tvmscript {
namespace {

using ir::Expr;
using ir::Stmt;

// A `return` from an inner scope leaves its value in a register, and sets a flag that skips the
// rest.
class CallRules final : public ScriptRules {
 public:
  CallRules(Session& session, Generation generation, const eval::Function& function,
            std::optional<ir::Type> type)
      : ScriptRules(session, generation, function), type_(type) {}

  MaybeFlow run_return(Frame&, const Value& value) override {
    if (!in_inner_scope() && !returned_) return std::nullopt;
    if (!returned_) returned_ = variable("returned", ir::kBool);
    if (!value.is_none()) {
      const Expr expr = to_expr(session(), value, "what a function returns");
      if (!result_) result_ = variable("result", type_.value_or(expr.type()));
      set(result_, expr);
    }
    set(returned_, ir::boolean(true));
    if (in_own_loop()) builder().perform(ir::Op::Break);
    may_have_returned_ = true;
    // Only its own scope ends here.
    return in_inner_scope() ? eval::Flow::Break : eval::Flow::Return;
  }

  // Adds the traced body to the caller's scope, and gives the call's value.
  Value finish(const Stmt& body, const Value& value) {
    if (!returned_ && value.is_none()) return builder().add(body), Value();
    if (!returned_) {
      const Expr expr = type_ ? converted(session(), *type_, value)
                              : to_value(session(), value, "what a function returns");
      if (const Expr formula = as_formula(body, expr)) return wrap(session(), formula);
      if (expr.type().lanes > 1)
        session().refuse("a function that has statements cannot return a vector");
      result_ = variable("result", expr.type());
      return with_result(ir::seq(
          {body, body.with(ir::Store{result_.as<ir::Load>()->view, {ir::int32(0)}, expr})}));
    }
    builder().allocate({returned_.as<ir::Load>()->view.storage});
    set(returned_, ir::boolean(false));
    return with_result(body);
  }

 private:
  static constexpr int kLargestFormula = 1000;

  // The value alone, if the body only names its parts.
  static Expr as_formula(const Stmt& body, const Expr& value) {
    ir::Substitution named;
    for (const Stmt& stmt : ir::statements(body)) {
      const auto* let = stmt.as<ir::Let>();
      if (!let || ir::has_effect(let->value)) return {};
      const Expr& value = named[let->var.id()] = ir::substitute(let->value, named);
      if (is_larger_than(value, kLargestFormula)) return {};
    }
    const Expr formula = ir::substitute(value, named);
    return is_larger_than(formula, kLargestFormula) ? Expr() : formula;
  }

  Value with_result(const Stmt& body) {
    if (result_) builder().allocate({result_.as<ir::Load>()->view.storage});
    builder().add(body);
    if (!result_) return {};
    script().call_results.insert(result_.as<ir::Load>()->view.storage->id);
    return wrap(session(), result_);
  }

  // Allocated by finish().
  Expr variable(const char* name, ir::Type type) const {
    const ir::Storage storage =
        ir::make_storage(name, ir::Space::Local, type, {ir::int32(1)}, session().location());
    return ir::load(ir::whole(storage), {ir::int32(0)});
  }

  void set(const Expr& variable, const Expr& value) const {
    builder().define(variable.as<ir::Load>()->view.storage);
    assign(session(), variable, value);
  }

  bool in_own_loop() const { return builder().innermost(BlockKind::Loop) > started(); }

  void after_scope() override {
    if (!may_have_returned_) return;
    builder().define(returned_.as<ir::Load>()->view.storage);
    const Location location = session().location();
    if (in_own_loop())
      return builder().emit(ir::If{returned_, ir::perform(location, ir::Op::Break)});
    builder().enclose_rest([goes_on = ir::logical_not(returned_), location](const Stmt& rest) {
      return ir::is_empty(rest) ? rest : Stmt(ir::If{goes_on, rest}, location);
    });
  }

  const std::optional<ir::Type> type_;
  Expr returned_, result_;
  bool may_have_returned_ = false;
};

// The scalars come first, since shapes may use them.
void pass_arguments(Session& session, eval::Function& function, Signature& signature,
                    const Values& values) {
  const auto& parameters = function.parameters();
  for (const bool scalars : {true, false})
    for (size_t index = 0; index < values.size(); ++index) {
      const ast::Parameter& parameter = parameters[index];
      if (scalars != is_number(values[index]) || signature.find(parameter.name)) continue;
      const Value type = signature.type_of(parameter);
      Value value = values[index];
      if (const auto* buffer = type.as<BufferType>())
        adopt_name(value = match_buffer(session, value, *buffer), parameter.name);
      else if (!type.as<HandleType>())
        value = freeze(
            session, parameter.name,
            wrap(session, converted(session, signature.scalar(parameter, type).type(), value)));
      signature.set(parameter.name, value);
    }
}

}  // namespace

void check_lazy(Session& session, const Value& arm) {
  const auto* script = dynamic_cast<Script*>(session.tracing);
  const auto is_result = [&](const Expr& part) {
    return part.as<ir::Load>() &&
           script->call_results.contains(part.as<ir::Load>()->view.storage->id);
  };
  if (script && is_number(arm) && ir::contains(to_value(session, arm), is_result))
    session.refuse(
        "T.if_then_else cannot skip a call of a function that has statements; write `a if "
        "condition else b`");
}

Value inline_call(Session& session, eval::Function& function, Generation generation,
                  const eval::NamedValues& constants, const Arguments& arguments) {
  Script& script = Script::of(session, fmt::format("a call of `{}`", function.name()));
  if (std::count(script.callers.begin(), script.callers.end(), &function) > 0)
    session.refuse("`{}` calls itself, and tirc inlines every call", function.name());
  Arguments all = arguments;
  all.keywords.insert(all.keywords.end(), constants.begin(), constants.end());
  const Values values = function.bind(session, all);
  const ast::ExprPtr& returns = function.definition()->returns;
  const Value dtype = returns ? function.evaluate_annotation(session, *returns) : Value();
  CallRules rules(
      session, generation, function,
      dtype.as_str() ? std::optional(to_vector_type(session, dtype).element()) : std::nullopt);
  Signature signature(session, function, constants);
  Value value;
  script.callers.push_back(&function);
  const Stmt body = script.nest(BlockKind::Branch, [&] {
    pass_arguments(session, function, signature, values);
    value = signature.run(rules);
  });
  script.callers.pop_back();
  return rules.finish(body, value);
}

}  // namespace tirc::tvmscript
