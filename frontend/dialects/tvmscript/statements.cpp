// The calls that stand for Python's own statements, as TVM's builder and printer write them.
#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/tvmscript/rules.h"
#include "frontend/dialects/tvmscript/stores.h"
#include "frontend/dialects/tvmscript/types.h"
#include "frontend/eval/objects.h"

namespace tirc::tvmscript {
namespace {

using ir::Expr;

ir::Var to_declared(Session& session, const Value& variable) {
  const auto* scalar = variable.as<Scalar>();
  if (!scalar || !Script::of(session).is_free(scalar->expr))
    session.refuse("only a variable from a call such as `T.int32()` can be bound, and only once");
  return ir::Var(scalar->expr);
}

Value let_expression(Session& session, const Bound& args) {
  const auto* names = args["where"].as<eval::Dict>();
  if (!names) session.wrong_type(args["where"], "`where`", "a dict");
  ir::Substitution values;
  for (const auto& [variable, value] : names->entries()) {
    const ir::Var var = to_declared(session, variable);
    values[var.id()] = convert(var.type(), to_expr(session, value));
  }
  return wrap(session, ir::substitute(to_value(session, args["expr"]), values));
}

Value bind_value(Session& session, const Bound& args) {
  // The package tvm_tirx puts the variable first.
  const Value &first = args[0], &other = args[1];
  const auto* second = other.as<Scalar>();
  const bool variable_first =
      is_number(other) && !(second && Script::of(session).is_free(second->expr));
  Value value = variable_first ? other : first;
  const Value& variable = variable_first ? first : args["var"];
  const Value& type = variable.is_none() ? args["type_annotation"] : variable;
  if (value.as<BufferSlice>()) value = wrap(session, to_value(session, value));
  if (is_number(value) && (type.as<Scalar>() || type.as_str()))
    value = wrap(session, converted(session,
                                    type.as_str() ? to_vector_type(session, type)
                                                  : to_expr(session, type).type(),
                                    value));
  return enclosure(session, [value, variable](Session& inside) {
    Value kept = freeze(inside, "value", value);
    if (!variable.is_none())
      Script::of(inside).match(to_declared(inside, variable), to_value(inside, kept));
    return kept;
  });
}

Value open_while(Session& session, const Bound& args) {
  return enclosure(session, [test = to_condition(session, args["condition"])](Session& inside) {
    Script::of(inside, "T.While")
        .enclose_rest([test, location = inside.location()](const ir::Stmt& body) {
          return ir::Stmt(ir::While{test, body}, location);
        });
    return Value();
  });
}

Value assertion(Session& session, const Bound& args) {
  std::string message;
  for (const Value& part : items_of(args["message"])) message += session.str(part);
  emit_assert(session, to_condition(session, args["condition"]), message);
  return enclosure(session, [](Session&) { return Value(); });
}

}  // namespace

void define_statements(Vocabulary& words) {
  words.def("T.ret(value=None)", [](Session&, const Bound& args) -> Value {
    return eval::make<Returned>(args["value"]);
  });
  words.alias("Return", "ret");
  words.alias("return_", "ret");
  words.def("T.Let(expr, where)", let_expression);
  words.def("T.LetStmt(value, type_annotation=None, *, var=None)", bind_value);
  words.alias("Bind", "LetStmt");
  words.alias("bind", "LetStmt");
  words.def("T.While(condition)", open_while);
  words.def("T.Assert(condition, message='', error_kind=None)", assertion);
  words.alias("while_", "While");
  words.alias("assert_", "Assert");
}

}  // namespace tirc::tvmscript
