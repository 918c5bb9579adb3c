// Arithmetic on bools, floats and integers of any size.
#pragma once

#include "frontend/eval/value.h"

namespace tirc::eval {

bool is_big_int(const Value& value);  // An int that does not fit 64 bits.
inline bool is_number(const Value& value) { return value.is_int() || value.as_float(); }

// The operands are numbers. Empty where Python has no such operation.
MaybeValue number_unary(Interpreter& in, ast::UnaryOp op, const Value& operand);
MaybeValue number_binary(Interpreter& in, ast::BinaryOp op, const Value& left, const Value& right);
// -1, 0 or 1, exactly; empty if either is a NaN.
std::optional<int> number_order(const Value& left, const Value& right);
size_t number_hash(const Value& number);
// Whether `op` holds of operands in this order.
bool order_satisfies(ast::CompareOp op, int order);

double int_to_float(Interpreter& in, const Value& integer);
Value float_to_int(Interpreter& in, double number);  // Towards zero.
int64_t bit_length(const Value& integer);
// Only digits of that base, in either case; empty for anything else.
MaybeValue parse_digits(Interpreter& in, std::string_view digits, int base);
std::string int_text(const Value& integer, int base = 10);
std::string float_text(double number);  // As repr() writes it.

}  // namespace tirc::eval
