#include "frontend/dialects/tvmscript/signature.h"

#include <algorithm>

#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/tvmscript/types.h"
#include "frontend/eval/name_uses.h"
#include "ir/printer.h"

namespace tirc::tvmscript {

Signature::Signature(Session& session, eval::Function& function, eval::NamedValues given)
    : session_(session), function_(function), locals_(std::move(given)) {
  outer_quoted_ = std::exchange(Script::of(session).quoted, [this](const std::string& text) {
    return evaluate(session_.parse_and_keep(text, "<a quoted size>"), true);
  });
  for (const ast::TypeParameter& size : function.definition()->type_parameters) {
    if (find(size.name)) continue;
    const Value bound = size.bound ? function.evaluate_annotation(session, *size.bound) : Value();
    const ir::Type type = bound.as_str() ? to_vector_type(session, bound) : ir::kInt64;
    set(size.name, wrap(session, session.make_size(size.name, type)));
  }
}

Signature::~Signature() {
  static_cast<Script*>(session_.tracing)->quoted = std::move(outer_quoted_);
}

MaybeValue Signature::find(const std::string& name) const {
  for (const auto& [known, value] : locals_)
    if (known == name) return value;
  return std::nullopt;
}

void Signature::set(const std::string& name, const Value& value) {
  std::erase_if(locals_, [&](const auto& local) { return local.first == name; });
  locals_.emplace_back(name, value);
}

void Signature::declare(const std::string& name, bool is_quoted) {
  const auto make_size = [&](ir::Type type) {
    set(name, wrap(session_, session_.make_size(name, type)));
  };
  for (const ast::Parameter& later : function_.parameters()) {
    if (later.name != name || !later.annotation || !later.annotation->as<ast::Attribute>())
      continue;
    const Value type = function_.evaluate_annotation(session_, *later.annotation);
    if (type.as_str()) return make_size(to_vector_type(session_, type));
  }
  Value outer;
  try {
    outer = function_.evaluate_annotation(session_, session_.parse_and_keep(name, "<a size>"));
  } catch (const eval::PythonError& error) {
    if (!session_.is_error(error, "NameError")) throw;
    if (is_quoted) make_size(ir::kInt32);
    return;
  }
  if (outer.type_name() == "TypeVar") return make_size(ir::kInt64);
  // A size from outside any function has not met a name yet.
  const auto* size = outer.as<Scalar>();
  if (!size || !session_.is_size(size->expr) || ir::Var(size->expr).name() != kUnnamedSize) return;
  Script::of(session_).finishers.emplace_back([name, var = size->expr](ir::Function& function) {
    for (ir::Parameter& parameter : function.parameters)
      if (parameter.scalar.same_as(var)) parameter.name = name;
  });
}

Value Signature::evaluate(const ast::Expr& expr, bool is_quoted) {
  for (const std::string& name : eval::find_name_uses(expr).read)
    if (!find(name)) declare(name, is_quoted);
  return function_.evaluate_annotation(session_, expr, locals_);
}

Value Signature::type_of(const ast::Parameter& parameter) {
  if (parameter.is_variadic()) session_.refuse("a function cannot take `*` or `**` arguments");
  if (!parameter.annotation)
    session_.refuse("`{0}` needs a type, as in `{0}: T.Buffer(shape, dtype)`", parameter.name);
  return evaluate(*parameter.annotation, false);
}

ir::Var Signature::scalar(const ast::Parameter& parameter, const Value& type) {
  if (const MaybeValue size = find(parameter.name)) {
    const ir::Expr expr = to_expr(session_, *size);
    if (!expr.as<ir::Variable>())
      session_.refuse("`{}` must be a constant or one dynamic size, not `{}`", parameter.name,
                      ir::to_string(expr));
    return ir::Var(expr);
  }
  // `T.int64()` gives a size, where its type is meant.
  if (const auto* size = type.as<Scalar>(); size && session_.is_size(size->expr))
    return {parameter.name, size->expr.type()};
  if (!type.as_str() && type.type_name() != "type")
    session_.wrong_type(type, fmt::format("the type of `{}`", parameter.name),
                        "T.Buffer(shape, dtype), T.handle or a dtype");
  const ir::Type scalar_type = to_vector_type(session_, type);
  if (scalar_type.lanes > 1) session_.refuse("a parameter cannot be a vector");
  return {parameter.name, scalar_type};
}

Value Signature::run(eval::Rules& rules) { return function_.run(session_, locals_, &rules); }

}  // namespace tirc::tvmscript
