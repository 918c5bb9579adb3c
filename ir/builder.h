// Makes expressions, folding integer constants and identities. Floating point is never folded.
#pragma once

#include "ir/expr.h"

namespace tirc::ir {

Expr int32(int64_t value);
Expr boolean(bool value);
// Of any numeric type; a vector gets the value in every lane.
Expr constant(Type type, int64_t value);
Expr float_constant(Type type, double value);
// int32 where the value fits, else int64.
Expr index_constant(int64_t value);
Exprs index_constants(const std::vector<int64_t>& values);
Expr type_literal(Type type);

// The result's type comes from the operation table; the second form is for rows that leave it open.
// Operands must already agree in type.
Expr call(Op op, Exprs args = {});
Expr call(Type type, Op op, Exprs args);
// The value of an integer or boolean operation on constants of `type`; null if it has none.
std::optional<int64_t> fold(Op op, Type type, int64_t a, int64_t b);

Expr cast(Type type, const Expr& value);
Expr reinterpret(Type type, const Expr& value);
// One lane gives that lane itself.
Expr make_vector(Exprs lanes);
Expr extract_lane(const Expr& vector, int lane);
Expr load(const View& view, Exprs indices, int lanes = 1);
Expr address(const View& view, Exprs indices);

// An operand of the index arithmetic below: an expression or a plain number. Integer operands of
// different types are first cast to the wider, a number taking the other's type where it fits.
struct Operand {
  Operand(Expr value) : expr(std::move(value)) {}
  Operand(const Var& value) : expr(value) {}
  Operand(int64_t value) : expr(index_constant(value)), is_number(true) {}

  Expr expr;
  bool is_number = false;
};

Expr binary(Op op, const Operand& a, const Operand& b);
Expr operator+(const Operand& a, const Operand& b);
Expr operator-(const Operand& a, const Operand& b);
Expr operator*(const Operand& a, const Operand& b);
Expr operator/(const Operand& a, const Operand& b);  // Rounds down.
Expr operator%(const Operand& a, const Operand& b);  // Rounds down.
Expr operator^(const Operand& a, const Operand& b);
Expr ceildiv(const Operand& a, const Operand& b);
Expr minimum(const Operand& a, const Operand& b);
Expr maximum(const Operand& a, const Operand& b);
Expr lt(const Operand& a, const Operand& b);
Expr le(const Operand& a, const Operand& b);
Expr eq(const Operand& a, const Operand& b);
Expr ne(const Operand& a, const Operand& b);
Expr logical_and(const Expr& a, const Expr& b);
Expr logical_or(const Expr& a, const Expr& b);
Expr logical_not(const Expr& a);
Expr select(const Expr& condition, const Expr& a, const Expr& b);
Expr if_then_else(const Expr& condition, const Expr& a, const Expr& b);

// A view's strides, the row-major ones included, computed in `type`.
Exprs strides_of(const View& view, Type type);
// The logical element of the storage that `indices` name, counted in the view's type and computed
// in `type`. Every analysis resolves views through this.
Expr logical_offset(const View& view, const Exprs& indices, Type type);

}  // namespace tirc::ir
