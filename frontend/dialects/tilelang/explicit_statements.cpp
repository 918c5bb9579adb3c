#include "frontend/dialects/tilelang/explicit_statements.h"

#include <algorithm>

#include "frontend/dialects/tilelang/with_block.h"
#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/builder.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/eval/objects.h"
#include "ir/visitor.h"

namespace tirc::tilelang {
namespace {

using namespace trace;

// What `T.int32()` gives is a dynamic size until it is bound.
ir::Var to_placeholder(Session& session, const Value& value) {
  const Scalar* scalar = as_run_time(value);
  if (!scalar || !session.is_size(scalar->expr))
    session.refuse("only a placeholder such as `T.int32()` can be bound; assign to a name instead");
  ir::Var placeholder(scalar->expr);
  session.builder("a binding")
      .finishers.emplace_back([placeholder, at = session.location()](const ir::Function& function) {
        if (std::ranges::any_of(function.parameters, [&](const ir::Parameter& parameter) {
              return parameter.scalar.same_as(placeholder);
            }))
          throw CompileError(at, "this placeholder is also used where the binding does not reach");
      });
  return placeholder;
}

Value bind_for_block(Session& session, const Value& value, const Value& variable) {
  Builder& builder = session.builder("a binding");
  if (variable.is_none()) return wrap(session, builder.let("bound", to_expr(session, value)));
  const ir::Var placeholder = to_placeholder(session, variable);
  const ir::Var bound = builder.let("bound", convert(session, placeholder.type(), value));
  builder.enclose_rest([placeholder, bound](const ir::Stmt& rest) {
    ir::visit(rest, [&](const ir::Stmt& stmt) {
      const auto* allocation = stmt.as<ir::Allocate>();
      if (allocation && ir::any_uses(allocation->storage->shape, placeholder))
        throw CompileError(stmt.location(), "a shape cannot use a placeholder that is bound");
    });
    return ir::substitute(rest, {{placeholder.id(), bound}});
  });
  return wrap(session, bound);
}

Value bind_in_expression(Session& session, const Value& body, const Values& pairs) {
  ir::Substitution values;
  for (const Value& pair : pairs) {
    const ir::Var placeholder = to_placeholder(session, session.item(pair, 0));
    values[placeholder.id()] =
        session.builder().snapshot(convert(session, placeholder.type(), session.item(pair, 1)));
  }
  return wrap(session, ir::substitute(to_expr(session, body), values));
}

// An atomic, a shuffle or a call in the condition has already been emitted, ahead of the loop.
Value make_while(Session& session, const Bound& args) {
  const ir::Expr condition = to_condition(session, args[0]);
  const Builder& builder = session.kernel_builder("T.While");
  for (const ir::Stmt& stmt : builder.statements_since({builder.here().block, 0}))
    if (const auto* let = stmt.as<ir::Let>();
        let && ir::uses(condition, let->var) && stmt.location().line >= session.location().line)
      session.refuse(
          "the condition of T.While can only read memory and compute; write Python's `while`");
  return eval::make<WithBlock>(
      "T.While", [](Session& inside) { inside.kernel_builder("T.While").open(BlockKind::Loop); },
      [condition, location = session.location()](const ir::Stmt& body) {
        return ir::Stmt(ir::While{condition, body}, location);
      });
}

}  // namespace

void define_explicit_statements(Vocabulary& words) {
  words.def("T.bind(value, type_annotation=None, *, var=None)", [](Session& session,
                                                                   const Bound& args) {
    const Value& type = args["type_annotation"];
    const Value value = type.is_none() ? args[0] : wrap(session, cast_to(session, type, args[0]));
    return bind_for_block(session, value, args["var"]);
  });
  words.def("T.let(v, value, body=None)", [](Session& session, const Bound& args) {
    return args["body"].is_none()
               ? bind_for_block(session, args["value"], args["v"])
               : bind_in_expression(session, args["body"], {Value::tuple({args[0], args[1]})});
  });
  words.def("T.Let(expr, where)", [](Session& session, const Bound& args) {
    return bind_in_expression(session, args[0],
                              session.to_values(session.call_method(args[1], "items")));
  });
  words.def("T.While(condition)", make_while);
}

}  // namespace tirc::tilelang
