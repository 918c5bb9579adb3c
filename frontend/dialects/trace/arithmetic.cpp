#include "frontend/dialects/trace/arithmetic.h"

#include <cmath>

#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/narrow_integers.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/trace/tfloat32.h"
#include "frontend/dialects/trace/vector.h"
#include "ir/builder.h"
#include "ir/codes.h"

namespace tirc::trace {
namespace {

using ir::Expr;
using ir::Op;
using ir::Type;

constexpr int64_t kExactInDouble = int64_t{1} << 53;
constexpr int64_t kLargestMultipliedPower = 16;

bool is_float8(Type type) { return type.is_float() && type.bits() == 8; }

int rank(Type type) {
  if (type.is_bool()) return 0;
  if (type.is_emulated()) return type.bits() + (working_type(type).is_float() ? 90 : 0);
  if (type.is_integer()) return type.bits() + type.is_unsigned();
  if (is_float8(type)) return 100;
  return type == ir::kBFloat16 ? 101 : 100 + type.bits();
}

bool is_bitwise(Op op) { return op == Op::BitAnd || op == Op::BitOr || op == Op::BitXor; }

bool is_division(Op op) {
  return op == Op::Div || op == Op::Mod || op == Op::FloorDiv || op == Op::FloorMod;
}

// `x << 4 >> 4` and `~x >> 4` have a use only if the left operand wraps, as it does wherever
// TileLang vectorizes them.
bool extracts_field(const Expr& shifted, const Expr& count) {
  if (!is_unwrapped(shifted)) return false;
  const Expr inner = promoted(shifted);
  const ir::Call* left = ir::as_call(inner, Op::Shl);
  if (!left) return ir::as_call(inner, Op::BitNot) != nullptr;
  const auto up = ir::as_int(left->args[1]), down = ir::as_int(count);
  return up && down && *up <= *down;
}

Expr apply_narrow(Session& session, Op op, Type type, ir::Exprs operands) {
  if (op == Op::Popcount || op == Op::Clz) return ir::call(op, {wrapped(operands[0])});
  if (op == Op::Abs && type.is_unsigned()) return operands[0];
  if (op == Op::Shr && extracts_field(operands[0], operands[1])) operands[0] = wrapped(operands[0]);
  for (Expr& operand : operands) operand = promoted(operand);
  const Expr result = ir::call(op, std::move(operands));
  return result.type().is_bool() ? result : unwrapped(session, type, result);
}

}  // namespace

Type promote(Type a, Type b) { return rank(b) > rank(a) ? b : a; }

Expr convert(Type type, const Expr& value) {
  const Type from = value.type();
  if (from == type) return value;
  if (type.lanes > 1) {
    ir::Exprs lanes;
    for (int lane = 0; lane < type.lanes; ++lane)
      lanes.push_back(convert(type.element(), lane_at(value, lane)));
    return ir::make_vector(lanes);
  }
  if (is_unwrapped(value)) return convert(type, promoted(value));
  if (from.is_emulated()) return convert(type, ir::cast(working_type(from), value));
  if (type.is_emulated()) return ir::cast(type, convert(working_type(type), value));
  if (type.is_bool()) return ir::call(Op::Ne, {value, ir::constant(from, 0)});
  if (is_float8(type)) return ir::cast(type, value);
  if (const auto* literal = value.as<ir::FloatImm>(); literal && from.bits() >= 32) {
    if (type.is_float()) return ir::float_constant(type, literal->value);
    if (std::abs(literal->value) < kExactInDouble && literal->value == std::trunc(literal->value))
      return ir::constant(type, static_cast<int64_t>(literal->value));
  }
  const std::optional<int64_t> number = ir::as_int(value);
  if (number && type.is_float() && *number < kExactInDouble &&
      *number > (from.is_unsigned() ? -1 : -kExactInDouble))
    return ir::constant(type, *number);
  return ir::cast(type, value);
}

Expr convert(Session& session, Type type, const Value& value, std::string_view what) {
  const Expr expr = to_vector_or_scalar(session, value, what);
  if (expr.type().lanes > 1 && expr.type().lanes != type.lanes)
    session.refuse("{} is {}, which cannot become {}", what, expr.type().name(), type.name());
  return wrapped(convert(type, expr));
}

Expr cast_to(Session& session, const Value& dtype, const Value& value) {
  ir::Type type = to_type(session, dtype);
  if (type.lanes == 1) type.lanes = to_vector_or_scalar(session, value).type().lanes;
  const Expr converted = convert(session, type, value);
  return is_tfloat32(dtype) ? round_to_tfloat32(converted) : converted;
}

Expr as_working(const Expr& value) { return convert(working_type(value.type()), value); }

Expr as_floating(const Expr& value) {
  return value.type().is_float() ? value : convert(ir::kFloat32, value);
}

Expr apply(Session& session, Op op, ir::Exprs operands, std::string_view spelling) {
  for (Expr& operand : operands) operand = as_working(operand);
  Type type = operands[0].type();
  for (const Expr& operand : operands) type = promote(type, operand.type());
  const char wanted = ir::info(op).operand(0);
  if (type.is_float() && (wanted == 'n' || is_bitwise(op)))
    session.refuse("`{}` takes integers, not {}", spelling, type.name());
  if (wanted == 'f' && !type.is_float()) type = ir::kFloat32;
  if (type.is_bool() && !is_bitwise(op) && op != Op::Eq && op != Op::Ne) type = ir::kInt32;

  // The hardware has no arithmetic on 8-bit floats.
  const Type working = is_float8(type) ? ir::kFloat32 : type;
  for (Expr& operand : operands) operand = convert(working, convert(type, operand));
  if (is_division(op) && ir::is_int(operands[1], 0)) session.refuse("division by zero");
  if (is_narrow_integer(type)) return apply_narrow(session, op, type, std::move(operands));
  const Expr result = ir::call(op, std::move(operands));
  return result.type() == working ? convert(type, result) : result;
}

Value operand_beside(Session& session, Op op, const Value& value, const Value& other) {
  const auto* typed = other.as<Scalar>();
  const std::optional<int64_t> number = value.as_int();
  if (!typed || !number || value.as_bool() || !(is_bitwise(op) || op == Op::Shl || op == Op::Shr))
    return value;
  const Type type = working_type(typed->expr.type());
  if (!type.is_integer()) return value;
  // A negative mask, such as `~3`, stands for its bits.
  const int64_t magnitude = type.is_unsigned() && *number < 0 ? ~*number : *number;
  return ir::wrap_to(type, magnitude) == magnitude ? wrap(session, ir::constant(type, *number))
                                                   : value;
}

Expr negate(Session& session, const Expr& value) {
  if (const auto* literal = value.as<ir::FloatImm>())
    return ir::float_constant(value.type(), -literal->value);
  return apply(session, Op::Neg, {value}, "-");
}

Expr divide(Session& session, const Expr& a, const Expr& b) {
  if (!working_type(a.type()).is_float() && !working_type(b.type()).is_float())
    session.refuse("`/` on two integers is ambiguous: use `//`, or cast one of them to a float");
  return apply(session, Op::Div, {a, b}, "/");
}

Expr power(Session& session, const Expr& base, const Expr& exponent) {
  const std::optional<int64_t> count = ir::as_int(exponent);
  if (count && *count >= 0 && *count <= kLargestMultipliedPower) {
    Expr product = *count == 0 ? ir::constant(base.type(), 1) : base;
    for (int64_t done = 1; done < *count; ++done)
      product = apply(session, Op::Mul, {product, base}, "**");
    return product;
  }
  if (!base.type().is_float() && !exponent.type().is_float())
    session.refuse("a power of integers needs a constant exponent from 0 to {}: cast to a float",
                   kLargestMultipliedPower);
  return apply(session, Op::Pow, {base, exponent}, "**");
}

}  // namespace tirc::trace
