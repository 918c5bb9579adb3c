#include "frontend/dialects/trace/scalar.h"

#include <cmath>

#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/builder.h"
#include "frontend/dialects/trace/control_flow.h"
#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/late_reads.h"
#include "frontend/dialects/trace/loop.h"
#include "frontend/dialects/trace/narrow_integers.h"
#include "frontend/dialects/trace/paths.h"
#include "frontend/dialects/trace/tfloat32.h"
#include "frontend/dialects/trace/vector.h"
#include "frontend/eval/module.h"
#include "frontend/eval/objects.h"
#include "ir/builder.h"
#include "ir/printer.h"

namespace tirc::trace {
namespace {

using ir::Expr;
using ir::Op;

// Plain Python can double an expression with every line.
constexpr int kLargestExpression = 20000;

std::optional<Op> operation_of(ast::BinaryOp op) {
  using enum ast::BinaryOp;
  static constexpr std::pair<ast::BinaryOp, Op> kOperations[] = {
      {Add, Op::Add},           {Sub, Op::Sub},       {Mul, Op::Mul},        {Mod, Op::FloorMod},
      {FloorDiv, Op::FloorDiv}, {LeftShift, Op::Shl}, {RightShift, Op::Shr}, {BitAnd, Op::BitAnd},
      {BitOr, Op::BitOr},       {BitXor, Op::BitXor},
  };
  for (const auto& [written, meant] : kOperations)
    if (written == op) return meant;
  return std::nullopt;
}

// The Python number that a constant stands for.
MaybeValue python_number(const Expr& expr) {
  if (const auto* literal = expr.as<ir::FloatImm>()) return literal->value;
  const std::optional<int64_t> number = ir::as_int(expr);
  if (!number) return std::nullopt;
  if (expr.type().is_bool()) return *number != 0;
  return expr.type() == ir::kUInt64 ? Value::from_unsigned(*number) : Value(*number);
}

// A literal in `type`, unless that cannot hold it.
Expr adapted(const Expr& literal, ir::Type type) {
  const std::optional<int64_t> number = ir::as_int(literal);
  const bool fits = type.is_float() || (number && ir::wrap_to(type, *number) == *number);
  return fits ? convert(type, literal) : literal;
}

// `a and b` of numbers is a choice between them, whose truth is a plain conjunction again.
Expr truth_of(const Expr& number) {
  if (const ir::Call* cast = ir::as_call(number, Op::Cast); cast && cast->args[0].type().is_bool())
    return cast->args[0];
  if (const ir::Call* choice = ir::as_call(number, Op::IfThenElse)) {
    const Expr &goes_on = choice->args[0], first = truth_of(choice->args[2]);
    if (ir::equal(goes_on, first)) return ir::call(Op::And, {first, truth_of(choice->args[1])});
    if (ir::equal(goes_on, ir::logical_not(first)))
      return ir::call(Op::Or, {first, truth_of(choice->args[1])});
  }
  return convert(ir::kBool, number);
}

MaybeValue call_on_constants(Interpreter& in, std::string_view name, Values arguments) {
  for (Value& argument : arguments) {
    if (as_run_time(argument)) return std::nullopt;
    if (const auto* scalar = argument.as<Scalar>()) argument = python_number(scalar->expr).value();
  }
  constexpr std::string_view kMath = "math.";
  const Value callee =
      name.starts_with(kMath)
          ? in.attribute(in.find_module("math")->self(), std::string(name.substr(kMath.size())))
          : in.builtin(std::string(name));
  return in.call(callee, {arguments});
}

}  // namespace

bool Scalar::is_runtime_value() const { return !is_constant(expr); }

MaybeValue Scalar::when_used(Interpreter& in) { return value_when_made(Session::of(in), *this); }

MaybeValue Scalar::attribute(Interpreter& in, const std::string& name) {
  if (name == "dtype" && element)
    return element_dtype(Session::of(in), element.as<ir::Load>()->view);
  if (name == "dtype") return wrap(expr.type());
  if (name == "value") return python_number(expr);
  if (name == "name" && expr.as<ir::Variable>()) return ir::Var(expr).name();
  if (name == "buffer" && element) return eval::make<Buffer>(element.as<ir::Load>()->view);
  if (name == "indices" && element)
    return Value::list(wrap_indices(Session::of(in), element.as<ir::Load>()->indices));
  if (name == "equal")
    return eval::native("equal(other)", [value = self()](Interpreter& in, const Bound& args) {
      return in.compare(ast::CompareOp::Eq, value, args[0]);
    });
  if (name == "same_as")
    return eval::native("same_as(other)", [own = expr](Interpreter&, const Bound& args) -> Value {
      return args[0].as<Scalar>() && args[0].as<Scalar>()->expr.same_as(own);
    });
  if (name != "astype") return std::nullopt;
  return eval::native("astype(dtype)", [value = self()](Interpreter& in, const Bound& args) {
    Session& session = Session::of(in);
    return wrap(session, cast_to(session, args[0], value));
  });
}

// A variable is a buffer of one element, and can be written as one.
bool Scalar::is_own_element(const Value& index) const {
  const auto* load = expr.as<ir::Load>();
  return load && load->view.space() == ir::Space::Local && index.as_int() == 0 &&
         ir::equal(load->view.shape, {ir::int32(1)});
}

MaybeValue Scalar::item(Interpreter& in, const Value& index) {
  if (!is_own_element(index)) return std::nullopt;
  return wrap(Session::of(in), expr);
}

bool Scalar::set_item(Interpreter& in, const Value& index, const Value& value) {
  if (!is_own_element(index)) return false;
  store(Session::of(in), expr, value);
  return true;
}

MaybeValue Scalar::unary(Interpreter& in, ast::UnaryOp op) {
  Session& session = Session::of(in);
  if (MaybeValue vector = vector_unary(session, op, self())) return vector;
  if (op == ast::UnaryOp::Plus) return wrap(session, expr);
  if (op == ast::UnaryOp::Minus) return wrap(session, negate(session, expr));
  if (expr.type().is_bool()) return wrap(session, ir::logical_not(expr));
  return wrap(session, apply(session, Op::BitNot, {expr}, "~"));
}

MaybeValue Scalar::binary(Interpreter& in, ast::BinaryOp op, const Value& other, bool reflected) {
  if (!is_number(other)) return std::nullopt;
  Session& session = Session::of(in);
  // Evaluating the other operand may have stored to it.
  if (const MaybeValue early = when_used(in))
    return early->object()->binary(in, op, other, reflected);
  if (MaybeValue vector = vector_binary(session, op, self(), other, reflected)) return vector;
  const std::optional<Op> operation = operation_of(op);
  Expr a = expr;
  Expr b = to_expr(session, operation ? operand_beside(session, *operation, other, self()) : other);
  if (reflected) std::swap(a, b);
  if (op == ast::BinaryOp::Div) return wrap(session, divide(session, a, b));
  if (op == ast::BinaryOp::Pow) return wrap(session, power(session, a, b));
  if (!operation) return std::nullopt;
  return wrap(session, apply(session, *operation, {a, b}, ast::spelling(op)));
}

// A variable that is kept in a list or an attribute meets no rule for names.
MaybeValue Scalar::in_place(Interpreter& in, ast::BinaryOp op, const Value& other) {
  if (!is_reference) return std::nullopt;
  store(Session::of(in), expr, in.binary(op, self(), other));
  return self();
}

MaybeValue Scalar::compare(Interpreter& in, ast::CompareOp op, const Value& other) {
  using enum ast::CompareOp;
  if (!is_number(other)) return Object::compare(in, op, other);
  Session& session = Session::of(in);
  if (MaybeValue vector = vector_compare(session, op, as_made(session, self()), other))
    return vector;
  Expr a = to_expr(session, self()), b = to_expr(session, other);
  if (session.tracing && session.tracing->dialect.literals_adapt && !other.as<Scalar>())
    b = adapted(b, a.type());
  if (op == Gt || op == Ge) std::swap(a, b);
  const Op ordering = op == Lt || op == Gt ? Op::Lt : Op::Le;
  const Op operation = op == Eq ? Op::Eq : op == Ne ? Op::Ne : ordering;
  return wrap(session, apply(session, operation, {a, b}, ast::spelling(op)));
}

bool Scalar::equals(Interpreter& in, const Value& other) {
  if (!is_number(other)) return false;
  const auto* scalar = other.as<Scalar>();
  const MaybeValue number = python_number(expr);
  if (number && !scalar) return in.equals(*number, other);
  if (in.compares_identity) return scalar && ir::equal(expr, scalar->expr);
  return in.truth(compare(in, ast::CompareOp::Eq, other).value());
}

size_t Scalar::hash(Interpreter& in) {
  const MaybeValue number = python_number(expr);
  return number ? in.hash(*number) : static_cast<size_t>(expr.kind());
}

bool Scalar::truth(Interpreter& in) {
  if (const MaybeValue number = python_number(expr)) return in.truth(*number);
  Session& session = Session::of(in);
  return Paths::decide(session, convert(ir::kBool, to_expr(session, self(), "a condition")));
}

MaybeValue Scalar::index(Interpreter& in) {
  if (expr.type().is_float()) return std::nullopt;
  if (!is_constant(expr))
    Session::of(in).refuse("`{}` is known only at run time, but a Python integer is needed here",
                           repr(in));
  return python_number(expr);
}

// Where one axis is asked for, both `as b` and `as (b,)` work.
MaybeValue Scalar::iterate(Interpreter&) {
  if (!expr.as<ir::Variable>()) return std::nullopt;
  return eval::iterator_over({self()});
}

std::string Scalar::repr(Interpreter& in) {
  const MaybeValue number = python_number(expr);
  return number ? in.repr(*number) : ir::to_string(expr);
}

MaybeValue Scalar::builtin(Interpreter& in, std::string_view name, const Values& arguments) {
  Session& session = Session::of(in);
  if (name == "assert") {
    emit_assert(session, convert(ir::kBool, expr), in.str(arguments[0]));
    return Value();
  }
  if (name == "abs" || name == "min" || name == "max")
    if (MaybeValue vector = vector_builtin(session, name, arguments)) return vector;
  if (name == "abs")
    return wrap(session, apply(session, Op::Abs, {to_expr(session, self())}, name));
  if (name == "min" || name == "max")
    return wrap(session,
                apply(session, name == "min" ? Op::Min : Op::Max,
                      {to_expr(session, arguments[0]), to_expr(session, arguments[1])}, name));
  if (MaybeValue result = call_on_constants(in, name, arguments)) return result;
  if (name == "range") return range_loop(session, arguments);
  if (name == "divmod")
    return Value::tuple({in.binary(ast::BinaryOp::FloorDiv, arguments[0], arguments[1]),
                         in.binary(ast::BinaryOp::Mod, arguments[0], arguments[1])});
  if (name == "pow" && arguments.size() == 2)
    return in.binary(ast::BinaryOp::Pow, arguments[0], arguments[1]);
  if (name == "bool") return truth(in);
  session.refuse("{}() works while compiling, and its operand is known only at run time; use {}",
                 name, name == "int" || name == "float" ? "T.cast" : "the T.* function");
}

Value wrap(Session& session, const Expr& expr) {
  if (is_larger_than(expr, kLargestExpression * expr.type().lanes))
    session.refuse("this expression is too large: name its parts in a kernel or a @T.macro");
  auto scalar = eval::make<Scalar>(expr);
  if (session.tracing && !ir::is_pure(expr)) scalar->made = session.tracing->here();
  return scalar;
}

Value wrap_index(Session& session, const Expr& expr) {
  return ir::as_int(expr) ? python_number(expr).value() : wrap(session, expr);
}

Values wrap_indices(Session& session, const ir::Exprs& exprs) {
  Values values;
  for (const Expr& expr : exprs) values.push_back(wrap_index(session, expr));
  return values;
}

bool is_number(const Value& value) {
  return value.is_int() || value.as_float() || value.as<Scalar>();
}

bool is_constant(const Expr& expr) { return expr.as<ir::IntImm>() || expr.as<ir::FloatImm>(); }

bool is_reference(const Value& value) {
  return value.as<Scalar>() && value.as<Scalar>()->is_reference;
}

const Scalar* as_run_time(const Value& value) {
  const auto* scalar = value.as<Scalar>();
  return scalar && !is_constant(scalar->expr) ? scalar : nullptr;
}

Expr to_expr(Session& session, const Value& value, std::string_view what) {
  if (const auto* scalar = value.as<Scalar>()) {
    if (scalar->expr.type().lanes > 1)
      session.refuse("{} must be one number, not {}", what, scalar->expr.type().name());
    return as_made(session, value).as<Scalar>()->expr;
  }
  if (const auto truth = value.as_bool()) return ir::boolean(*truth);
  if (const auto number = value.as_int()) return ir::index_constant(*number);
  if (const auto number = value.as_unsigned()) return ir::constant(ir::kUInt64, *number);
  if (value.is_int()) session.refuse("{} does not fit 64 bits", what);
  const std::optional<double> number = value.as_float();
  if (!number) session.wrong_type(value, what, "a number");
  const bool overflows = std::isfinite(*number) && std::isinf(static_cast<float>(*number));
  return ir::float_constant(overflows ? ir::kFloat64 : ir::kFloat32, *number);
}

Expr to_index(Session& session, const Value& value, std::string_view what) {
  if (!is_number(value)) session.wrong_type(value, what, "an integer");
  const Expr index = promoted(as_working(to_expr(session, value, what)));
  const ir::Type type = index.type();
  if (type.is_float()) session.refuse("{} must be an integer, not {}", what, type.name());
  if (const auto number = ir::as_int(index); number && type != ir::kInt64)
    return ir::index_constant(*number);
  return ir::cast(type.is_bool() || type == ir::kInt32 ? ir::kInt32 : ir::kInt64, index);
}

Expr to_int32(Session& session, const Value& value, std::string_view what) {
  return ir::cast(ir::kInt32, to_index(session, value, what));
}

Expr to_condition(Session& session, const Value& value) {
  const Scalar* scalar = as_run_time(value);
  return scalar ? truth_of(as_working(to_expr(session, value, "a condition")))
                : ir::boolean(session.truth(value));
}

int64_t to_constant(Session& session, const Value& value, std::string_view what) {
  const Expr index = to_index(session, value, what);
  const auto number = ir::as_int(session.tracing ? session.tracing->simplify(index) : index);
  if (!number)
    session.refuse("{} must be a constant, but `{}` is known only at run time", what,
                   ir::to_string(index));
  return *number;
}

void store(Session& session, const Expr& element, const Value& value) {
  if (!element.as<ir::Load>()) {
    // Everything is read before anything is written.
    const Expr source =
        session.builder().snapshot(to_vector_or_scalar(session, value, "the stored value"));
    lanewise(session, {wrap(session, element), wrap(session, source)}, [&](const Values& lane) {
      store(session, lane[0].as<Scalar>()->expr, lane[1]);
      return Value();
    });
    return;
  }
  const ir::Load& place = *element.as<ir::Load>();
  const Expr stored =
      rounded_for(session, place.view, convert(session, element.type(), value, "the stored value"));
  session.builder("a store").emit(ir::Store{place.view, place.indices, stored});
}

}  // namespace tirc::trace
