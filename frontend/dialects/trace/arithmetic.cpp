#include "frontend/dialects/trace/arithmetic.h"

#include <cmath>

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
  return convert(type, expr);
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
  const Expr result = ir::call(op, std::move(operands));
  return result.type() == working ? convert(type, result) : result;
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
