#include "frontend/dialects/trace/narrow_integers.h"

#include "ir/builder.h"

namespace tirc::trace {
namespace {

using ir::Expr;
using ir::Op;

const Expr& operand(const Expr& cast) { return cast.as<ir::Call>()->args[0]; }

void drop_marks(ir::Function& function) {
  function.body = ir::rewrite_exprs(function.body, [](const Expr& each) { return wrapped(each); });
}

}  // namespace

bool is_narrow_integer(ir::Type type) {
  return type.is_integer() && type.bits() < 32 && type.lanes == 1;
}

bool is_unwrapped(const Expr& value) {
  return ir::as_call(value, Op::Cast) && operand(value).type() == value.type();
}

Expr promoted(const Expr& value) {
  if (is_unwrapped(value)) return operand(operand(value));
  return is_narrow_integer(value.type()) ? ir::cast(ir::kInt32, value) : value;
}

Expr unwrapped(Session& session, ir::Type type, const Expr& result) {
  Expr narrowed = ir::cast(type, result);
  if (ir::as_int(narrowed) || !session.tracing) return narrowed;
  session.tracing->finish_once(drop_marks);
  return {type, ir::Call{Op::Cast, {narrowed}}};
}

Expr wrapped(const Expr& value) { return is_unwrapped(value) ? operand(value) : value; }

Expr let_unwrapped(Session& session, const std::string& name, const Expr& value) {
  if (!is_unwrapped(value)) return session.builder().let(name, value);
  return unwrapped(session, value.type(), session.builder().let(name, promoted(value)));
}

}  // namespace tirc::trace
