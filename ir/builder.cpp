#include "ir/builder.h"

#include <algorithm>

#include "ir/signature.h"
#include "ir/visitor.h"

namespace tirc::ir {
namespace {

bool is_exact(Type type) { return type.lanes == 1 && (type.is_integer() || type.is_bool()); }

std::optional<int64_t> fold_division(Op op, Type type, int64_t a, int64_t b) {
  if (b == 0) return std::nullopt;
  const bool quotient = op == Op::Div || op == Op::FloorDiv;
  if (type.is_unsigned()) {
    const uint64_t left = a, right = b;
    return quotient ? left / right : left % right;
  }
  if (b == -1) return quotient ? wrap_to(type, 0 - static_cast<uint64_t>(a)) : 0;
  const bool adjust =
      (op == Op::FloorDiv || op == Op::FloorMod) && a % b != 0 && (a < 0) != (b < 0);
  return quotient ? a / b - adjust : a % b + (adjust ? b : 0);
}

// The operand that `op` passes through unchanged, if the other is its identity.
Expr fold_identity(Op op, const Expr& a, const Expr& b) {
  switch (op) {
    case Op::Add:
    case Op::BitXor:
    case Op::BitOr:
    case Op::Or:
      if (is_int(a, 0)) return b;
      if (op == Op::Or && is_int(a, 1)) return a;
      return is_int(b, 0) ? a : Expr();
    case Op::Mul:
    case Op::And:
      if (is_int(a, 1)) return b;
      if (op == Op::And && is_int(a, 0)) return a;
      return is_int(b, 1) ? a : Expr();
    case Op::Sub:
    case Op::Shl:
    case Op::Shr:
      return is_int(b, 0) ? a : Expr();
    case Op::Div:
    case Op::FloorDiv:
      return is_int(b, 1) ? a : Expr();
    default:
      return {};
  }
}

Expr fold_call(Type type, Op op, const Exprs& args) {
  if (args.empty() || !is_exact(args[0].type())) return {};
  const std::optional<int64_t> first = as_int(args[0]);
  if ((op == Op::IfThenElse || op == Op::Select) && first) {
    const Expr& dropped = args[*first ? 2 : 1];
    if (op == Op::IfThenElse || !has_effect(dropped)) return args[*first ? 1 : 2];
  }
  if (args.size() == 1 && first && is_exact(type)) {
    if (op == Op::Cast) return constant(type, *first);
    if (op == Op::Not) return boolean(!*first);
    if (op == Op::Neg) return constant(type, 0 - static_cast<uint64_t>(*first));
  }
  if (args.size() != 2) return {};
  if (first && as_int(args[1]))
    if (const auto value = fold(op, args[0].type(), *first, as_int(args[1]).value()))
      return constant(type, *value);
  return fold_identity(op, args[0], args[1]);
}

Type common_type(const Operand& a, const Operand& b) {
  const Type left = a.expr.type(), right = b.expr.type();
  const auto fits = [](const Operand& operand, Type type) {
    return operand.is_number && type.bits() >= 32 &&
           wrap_to(type, *as_int(operand.expr)) == *as_int(operand.expr);
  };
  if (left == right || fits(b, left)) return left;
  if (fits(a, right)) return right;
  TIRC_CHECK(is_exact(left) && is_exact(right), "mixed {} and {}", left.name(), right.name());
  // Only int64 holds both a signed and an unsigned 32-bit value.
  const auto within_int32 = [](Type type) { return type.bits() < 32 || type == kInt32; };
  return within_int32(left) && within_int32(right) ? kInt32 : kInt64;
}

}  // namespace

std::optional<int64_t> fold(Op op, Type type, int64_t a, int64_t b) {
  const uint64_t left = a, right = b;
  const bool less = type.is_unsigned() ? left < right : a < b;
  switch (op) {
    case Op::Add:
      return wrap_to(type, left + right);
    case Op::Sub:
      return wrap_to(type, left - right);
    case Op::Mul:
      return wrap_to(type, left * right);
    case Op::Div:
    case Op::Mod:
    case Op::FloorDiv:
    case Op::FloorMod:
      return fold_division(op, type, a, b);
    case Op::Min:
      return less ? a : b;
    case Op::Max:
      return less ? b : a;
    case Op::Eq:
      return a == b;
    case Op::Ne:
      return a != b;
    case Op::Lt:
      return less;
    case Op::Le:
      return less || a == b;
    case Op::And:
    case Op::BitAnd:
      return a & b;
    case Op::Or:
    case Op::BitOr:
      return a | b;
    case Op::BitXor:
      return a ^ b;
    case Op::Shl:
    case Op::Shr:
      if (right >= type.bits()) return std::nullopt;
      if (op == Op::Shl) return wrap_to(type, left << right);
      return type.is_signed() ? a >> right : static_cast<int64_t>(left >> right);
    default:
      return std::nullopt;
  }
}

Expr int32(int64_t value) { return constant(kInt32, value); }
Expr boolean(bool value) { return constant(kBool, value); }

Expr constant(Type type, int64_t value) {
  if (type.is_float()) return float_constant(type, static_cast<double>(value));
  if (type.lanes > 1) return make_vector(Exprs(type.lanes, constant(type.element(), value)));
  return {type, IntImm{wrap_to(type, value)}};
}

Expr float_constant(Type type, double value) {
  return make_vector(Exprs(type.lanes, Expr(type.element(), FloatImm{value})));
}

Expr index_constant(int64_t value) {
  return constant(wrap_to(kInt32, value) == value ? kInt32 : kInt64, value);
}

Exprs index_constants(const std::vector<int64_t>& values) {
  Exprs exprs;
  for (const int64_t value : values) exprs.push_back(index_constant(value));
  return exprs;
}

Expr type_literal(Type type) { return {type, TypeLiteral{}}; }

Expr call(Op op, Exprs args) {
  const OpInfo& row = info(op);
  TIRC_CHECK(row.accepts_count(args.size()) && row.result() != 'a', "bad call of {}", row.name);
  const Type type = implied_type(op, args).value();
  return call(type, op, std::move(args));
}

Expr call(Type type, Op op, Exprs args) {
  if (Expr folded = fold_call(type, op, args)) return folded;
  return {type, Call{op, std::move(args)}};
}

Expr cast(Type type, const Expr& value) {
  return value.type() == type ? value : call(type, Op::Cast, {value});
}

Expr reinterpret(Type type, const Expr& value) {
  return value.type() == type ? value : call(type, Op::Reinterpret, {value});
}

Expr make_vector(Exprs lanes) {
  if (lanes.size() == 1) return lanes[0];
  const Type type = lanes[0].type().with_lanes(lanes.size());
  return {type, Call{Op::MakeVector, std::move(lanes)}};
}

Expr extract_lane(const Expr& vector, int lane) {
  if (vector.type().lanes == 1) return vector;
  return {vector.type().element(), Call{Op::ExtractLane, {vector, int32(lane)}}};
}

Expr load(const View& view, Exprs indices, int lanes) {
  return {view.type.with_lanes(lanes), Load{view, std::move(indices)}};
}

Expr address(const View& view, Exprs indices) {
  return {kPointer, Address{view, std::move(indices)}};
}

Expr binary(Op op, const Operand& a, const Operand& b) {
  const Type type = common_type(a, b);
  return call(op, {cast(type, a.expr), cast(type, b.expr)});
}

Expr operator+(const Operand& a, const Operand& b) { return binary(Op::Add, a, b); }
Expr operator-(const Operand& a, const Operand& b) { return binary(Op::Sub, a, b); }
Expr operator*(const Operand& a, const Operand& b) { return binary(Op::Mul, a, b); }
Expr operator/(const Operand& a, const Operand& b) { return binary(Op::FloorDiv, a, b); }
Expr operator%(const Operand& a, const Operand& b) { return binary(Op::FloorMod, a, b); }
Expr operator^(const Operand& a, const Operand& b) { return binary(Op::BitXor, a, b); }
Expr ceildiv(const Operand& a, const Operand& b) { return (a + (b - 1)) / b; }
Expr minimum(const Operand& a, const Operand& b) { return binary(Op::Min, a, b); }
Expr maximum(const Operand& a, const Operand& b) { return binary(Op::Max, a, b); }
Expr lt(const Operand& a, const Operand& b) { return binary(Op::Lt, a, b); }
Expr le(const Operand& a, const Operand& b) { return binary(Op::Le, a, b); }
Expr eq(const Operand& a, const Operand& b) { return binary(Op::Eq, a, b); }
Expr ne(const Operand& a, const Operand& b) { return binary(Op::Ne, a, b); }
Expr logical_and(const Expr& a, const Expr& b) { return call(Op::And, {a, b}); }
Expr logical_or(const Expr& a, const Expr& b) { return call(Op::Or, {a, b}); }
Expr logical_not(const Expr& a) { return call(Op::Not, {a}); }

Expr select(const Expr& condition, const Expr& a, const Expr& b) {
  return call(Op::Select, {condition, a, b});
}

Expr if_then_else(const Expr& condition, const Expr& a, const Expr& b) {
  return call(Op::IfThenElse, {condition, a, b});
}

Exprs strides_of(const View& view, Type type) {
  Exprs strides(view.shape.size());
  Expr running = constant(type, 1);
  for (size_t dim = strides.size(); dim-- > 0;) {
    strides[dim] = view.strides.empty() ? running : cast(type, view.strides[dim]);
    running = running * cast(type, view.shape[dim]);
  }
  return strides;
}

Expr logical_offset(const View& view, const Exprs& indices, Type type) {
  Expr offset = view.offset ? cast(type, view.offset) : constant(type, 0);
  const Exprs strides = strides_of(view, type);
  for (size_t dim = 0; dim < indices.size(); ++dim)
    offset = offset + cast(type, indices[dim]) * strides[dim];
  return offset;
}

}  // namespace tirc::ir
