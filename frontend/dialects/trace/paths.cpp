#include "frontend/dialects/trace/paths.h"

#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/eval/objects.h"
#include "ir/builder.h"
#include "ir/printer.h"

namespace tirc::trace {
namespace {

using ir::Expr;

constexpr int kMostPaths = 1024;
constexpr size_t kMostDecisions = 200;  // On one path. Each is checked against all before it.

[[noreturn]] void refuse(const Location& location, const Expr& condition, std::string_view reason) {
  throw CompileError(location,
                     fmt::format("`{}` is known only at run time, but plain Python needs its truth "
                                 "now{}; use T.if_then_else, or test it in a kernel or a @T.macro",
                                 ir::to_string(condition), reason));
}

bool follows_from(Session& session, const ir::Exprs& facts, const Expr& claim) {
  for (const Expr& fact : facts)
    if (ir::equal(fact, claim)) return true;
  return session.tracing ? session.tracing->can_prove(claim, facts)
                         : ir::Analyzer().can_prove(claim);
}

Expr select_number(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  const ir::Type type = promote(if_true.type(), if_false.type());
  if (!type.is_bool())
    return ir::if_then_else(condition, convert(type, if_true), convert(type, if_false));
  // `a and b` and `a or b` give `a` itself on the path where it decides.
  if (ir::equal(if_true, condition)) return select_number(condition, ir::boolean(true), if_false);
  if (ir::equal(if_false, condition)) return select_number(condition, if_true, ir::boolean(false));
  if (ir::is_int(if_true, 0) && ir::is_int(if_false, 0)) return if_true;
  if (ir::is_int(if_true, 1) && ir::is_int(if_false, 1)) return if_true;
  if (ir::is_int(if_true, 0))
    return ir::logical_and(ir::logical_not(condition), convert(type, if_false));
  if (ir::is_int(if_true, 1)) return ir::call(ir::Op::Or, {condition, if_false});
  if (ir::is_int(if_false, 0)) return ir::call(ir::Op::And, {condition, if_true});
  return ir::if_then_else(condition, if_true, if_false);
}

}  // namespace

Paths::Paths(Session& session, FunctionRef<Value()> operation)
    : session_(session),
      operation_(operation),
      outer_(session.paths),
      enclosing_(current(session)),
      builder_(session.tracing),
      start_(builder_ ? builder_->here() : Place()),
      span_(session, std::function<void()>([this] { has_changed_objects_ = true; })) {
  session.paths = this;
}

Paths::~Paths() { session_.paths = outer_; }

Paths* Paths::current(const Session& session) {
  Paths* paths = session.paths;
  return paths && paths->span_.is_watching() && paths->builder_ == session.tracing ? paths
                                                                                   : nullptr;
}

ir::Exprs Paths::facts() const {
  ir::Exprs facts = enclosing_ ? enclosing_->facts() : ir::Exprs();
  for (size_t i = 0; i < asked_; ++i) {
    const Decision& decision = decisions_[i];
    facts.push_back(decision.answer ? decision.condition : ir::logical_not(decision.condition));
  }
  return facts;
}

bool Paths::decide(Session& session, const Expr& condition) {
  Paths* paths = current(session);
  const ir::Exprs facts = paths ? paths->facts() : ir::Exprs();
  if (follows_from(session, facts, condition)) return true;
  if (follows_from(session, facts, ir::logical_not(condition))) return false;
  if (!paths) refuse(session.location(), condition, "");
  if (paths->asked_ == paths->decisions_.size())
    paths->decisions_.push_back({condition, true, session.location()});
  if (paths->decisions_.size() > kMostDecisions)
    refuse(session.location(), condition, ", and asks such things without end");
  return paths->decisions_[paths->asked_++].answer;
}

Value Paths::run_once() {
  asked_ = 0;
  Value result;
  try {
    result = operation_();
  } catch (const eval::PythonError& error) {
    if (decisions_.empty()) throw;
    // No `except` may take this for what happens on every path.
    const Decision& last = decisions_.back();
    throw CompileError(
        error.diagnostic.location, error.diagnostic.message,
        {{last.location, fmt::format("this happens if `{}` is {}, which is known only at run time",
                                     ir::to_string(last.condition), last.answer)}});
  }
  if (decisions_.empty()) return result;
  const Decision& first = decisions_[0];
  if (has_changed_objects_ || (builder_ && builder_->here() != start_))
    refuse(first.location, first.condition, ", and does more than compute a value");
  if (++runs_ > kMostPaths)
    refuse(first.location, first.condition, fmt::format(", and has over {} paths", kMostPaths));
  return result;
}

// The first `fixed` decisions keep their answers. Each later one is taken as true first.
Value Paths::explore(size_t fixed) {
  Value result = run_once();
  for (size_t last = decisions_.size(); last-- > fixed;) {
    decisions_.resize(last + 1);
    decisions_[last].answer = false;
    const Value if_false = explore(last + 1);
    result = join(decisions_[last], result, if_false);
  }
  return result;
}

Value Paths::join(const Decision& decision, const Value& if_true, const Value& if_false) {
  if (const MaybeValue either = select(decision.condition, if_true, if_false)) return *either;
  if (!enclosing_)
    refuse(decision.location, decision.condition,
           fmt::format(", to choose between a '{}' and a '{}'", if_true.type_name(),
                       if_false.type_name()));
  // What the enclosing operation makes of them may be numbers.
  session_.paths = enclosing_;
  const Interpreter::At at(session_, decision.location);
  const bool answer = decide(session_, decision.condition);
  session_.paths = this;
  return answer ? if_true : if_false;
}

MaybeValue Paths::select(const Expr& condition, const Value& if_true, const Value& if_false) const {
  if (if_true.is(if_false)) return if_true;
  if (is_number(if_true) && is_number(if_false))
    return wrap(session_,
                select_number(condition, to_expr(session_, if_true), to_expr(session_, if_false)));
  // Somebody else may change an older list.
  const auto is_value = [&](const Value& value) {
    return value.type_name() == "tuple" ||
           (value.type_name() == "list" && value.object()->birth >= first_epoch_);
  };
  if (!is_value(if_true) || !is_value(if_false) || if_true.type_name() != if_false.type_name() ||
      if_true.as_sequence()->size() != if_false.as_sequence()->size())
    return {};
  Values items = *if_true.as_sequence();
  for (size_t i = 0; i < items.size(); ++i) {
    const MaybeValue item = select(condition, items[i], (*if_false.as_sequence())[i]);
    if (!item) return {};
    items[i] = *item;
  }
  return if_true.as<eval::List>() ? Value::list(items) : Value::tuple(items);
}

}  // namespace tirc::trace
