#include "frontend/eval/numbers.h"

#include <algorithm>
#include <boost/multiprecision/cpp_int.hpp>
#include <cmath>

#include "frontend/eval/interpreter.h"

namespace tirc::eval {
namespace {

using ast::BinaryOp;
using Big = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>,
                                          boost::multiprecision::et_off>;

constexpr std::string_view kDigits = "0123456789abcdefghijklmnopqrstuvwxyz";

struct BigInt final : Object {
  explicit BigInt(Big initial) : number(std::move(initial)) {}
  std::string type_name() const override { return "int"; }
  const Big number;
};

Big big_of(const Value& integer) {
  if (const auto small = integer.as_int()) return *small;
  return integer.as<BigInt>()->number;
}

int64_t bits_of(const Big& number) { return number == 0 ? 0 : msb(abs(number)) + 1; }

void check_bits(Interpreter& in, double bits) {
  const int64_t limit = in.options().limits.integer_bits;
  if (bits > limit) in.fail(fmt::format("this integer would have more than {} bits", limit));
}

Value value_of(Interpreter& in, Big number) {
  if (number >= INT64_MIN && number <= INT64_MAX) return number.convert_to<int64_t>();
  const int64_t bits = bits_of(number);
  check_bits(in, bits);
  const int64_t words = bits / 64;
  in.spend(words + words * words / 64);
  return make<BigInt>(std::move(number));
}

// The quotient rounded once, to the nearest double; infinite if it is too large.
double divide_exactly(const Big& numerator, const Big& denominator) {
  const int64_t shift = 62 - (bits_of(numerator) - bits_of(denominator));
  const Big top = abs(numerator) << std::max<int64_t>(shift, 0);
  const Big bottom = abs(denominator) << std::max<int64_t>(-shift, 0);
  const uint64_t sticky = top % bottom != 0;
  const double size = std::ldexp(double((top / bottom).convert_to<uint64_t>() | sticky), -shift);
  return (numerator < 0) != (denominator < 0) ? -size : size;
}

template <typename Number>
std::pair<Number, Number> floor_divide(const Number& left, const Number& right) {
  const Number rest = left % right;
  if (rest != 0 && (rest < 0) != (right < 0)) return {left / right - 1, rest + right};
  return {left / right, rest};
}

// The everyday cases; the others go the long way.
std::optional<int64_t> small_binary(BinaryOp op, int64_t left, int64_t right) {
  int64_t result = 0;
  if (op == BinaryOp::Add && !__builtin_add_overflow(left, right, &result)) return result;
  if (op == BinaryOp::Sub && !__builtin_sub_overflow(left, right, &result)) return result;
  if (op == BinaryOp::Mul && !__builtin_mul_overflow(left, right, &result)) return result;
  if (op == BinaryOp::FloorDiv && right > 0) return floor_divide(left, right).first;
  if (op == BinaryOp::Mod && right > 0) return floor_divide(left, right).second;
  return {};
}

Value shift(Interpreter& in, BinaryOp op, const Big& left, const Big& count) {
  if (count < 0) in.raise("ValueError", "negative shift count");
  if (left == 0) return 0;
  if (op == BinaryOp::LeftShift) {
    check_bits(in, count.convert_to<double>());
    return value_of(in, left << count.convert_to<int64_t>());
  }
  if (count > bits_of(left)) return left < 0 ? -1 : 0;
  return value_of(in, floor_divide(left, Big(1) << count.convert_to<int64_t>()).first);
}

Value power(Interpreter& in, const Big& base, const Big& exponent) {
  if (abs(base) <= 1 && exponent > 2) return value_of(in, exponent % 2 == 0 ? abs(base) : base);
  check_bits(in, exponent.convert_to<double>() * (bits_of(base) - 1));
  return value_of(in, pow(base, exponent.convert_to<unsigned>()));
}

double finite(Interpreter& in, double number) {
  if (std::isinf(number)) in.raise("OverflowError", "the result is too large for a float");
  return number;
}

MaybeValue int_binary(Interpreter& in, BinaryOp op, const Big& left, const Big& right) {
  if (right == 0 && op == BinaryOp::Div) in.raise("ZeroDivisionError", "division by zero");
  if (right == 0 && (op == BinaryOp::FloorDiv || op == BinaryOp::Mod))
    in.raise("ZeroDivisionError", "integer division or modulo by zero");
  in.spend(bits_of(left) / 64 * (1 + bits_of(right) / 4096));
  switch (op) {
    case BinaryOp::Add:
      return value_of(in, left + right);
    case BinaryOp::Sub:
      return value_of(in, left - right);
    case BinaryOp::Mul:
      return value_of(in, left * right);
    case BinaryOp::Div:
      return finite(in, divide_exactly(left, right));
    case BinaryOp::FloorDiv:
      return value_of(in, floor_divide(left, right).first);
    case BinaryOp::Mod:
      return value_of(in, floor_divide(left, right).second);
    case BinaryOp::Pow:
      return power(in, left, right);
    case BinaryOp::LeftShift:
    case BinaryOp::RightShift:
      return shift(in, op, left, right);
    case BinaryOp::BitAnd:
      return value_of(in, left & right);
    case BinaryOp::BitOr:
      return value_of(in, left | right);
    case BinaryOp::BitXor:
      return value_of(in, left ^ right);
    default:
      return {};
  }
}

double float_modulo(double left, double right) {
  const double rest = std::fmod(left, right);
  if (rest == 0) return std::copysign(0.0, right);
  return (rest < 0) != (right < 0) ? rest + right : rest;
}

double float_floor_divide(double left, double right) {
  const double rest = std::fmod(left, right);
  const bool crosses_zero = rest != 0 && (rest < 0) != (right < 0);
  const double quotient = std::round((left - rest) / right) - crosses_zero;
  return quotient == 0 ? std::copysign(0.0, left / right) : quotient;
}

double float_power(Interpreter& in, double base, double exponent) {
  const double result = std::pow(base, exponent);
  if (!std::isfinite(base) || !std::isfinite(exponent)) return result;
  if (base == 0 && exponent < 0)
    in.raise("ZeroDivisionError", "0.0 cannot be raised to a negative power");
  if (std::isnan(result)) in.fail("this power is a complex number, and those are not supported");
  return finite(in, result);
}

MaybeValue float_binary(Interpreter& in, BinaryOp op, double left, double right) {
  if (right == 0 && (op == BinaryOp::Div || op == BinaryOp::FloorDiv || op == BinaryOp::Mod))
    in.raise("ZeroDivisionError", "float division by zero");
  switch (op) {
    case BinaryOp::Add:
      return left + right;
    case BinaryOp::Sub:
      return left - right;
    case BinaryOp::Mul:
      return left * right;
    case BinaryOp::Div:
      return left / right;
    case BinaryOp::FloorDiv:
      return float_floor_divide(left, right);
    case BinaryOp::Mod:
      return float_modulo(left, right);
    case BinaryOp::Pow:
      return float_power(in, left, right);
    default:
      return {};
  }
}

template <typename Number>
int order_of(const Number& left, const Number& right) {
  return (left > right) - (left < right);
}

int order_with_float(const Big& integer, double number) {
  if (std::isinf(number)) return number > 0 ? -1 : 1;
  const double whole = std::floor(number);
  const int order = order_of(integer, Big(whole));
  return order == 0 && whole != number ? -1 : order;
}

}  // namespace

Value Value::from_unsigned(uint64_t number) {
  if (number <= INT64_MAX) return number;
  return make<BigInt>(number);
}

std::optional<uint64_t> Value::as_unsigned() const {
  if (!is_int()) return {};
  const Big number = big_of(*this);
  if (number < 0 || number > UINT64_MAX) return {};
  return number.convert_to<uint64_t>();
}

bool is_big_int(const Value& value) { return value.as<BigInt>(); }

MaybeValue number_unary(Interpreter& in, ast::UnaryOp op, const Value& operand) {
  if (const auto number = operand.as_float()) {
    if (op == ast::UnaryOp::Invert) return {};
    return op == ast::UnaryOp::Minus ? -*number : *number;
  }
  if (op == ast::UnaryOp::Plus) return number_binary(in, BinaryOp::Add, 0, operand);
  return number_binary(in, BinaryOp::Sub, op == ast::UnaryOp::Invert ? -1 : 0, operand);
}

MaybeValue number_binary(Interpreter& in, BinaryOp op, const Value& left, const Value& right) {
  const auto small_left = left.as_int();
  const auto small_right = right.as_int();
  if (small_left && small_right)
    if (const auto result = small_binary(op, *small_left, *small_right)) return *result;
  if (left.as_float() || right.as_float() || (op == BinaryOp::Pow && big_of(right) < 0))
    return float_binary(in, op, in.to_float(left), in.to_float(right));
  MaybeValue result = int_binary(in, op, big_of(left), big_of(right));
  const bool is_bitwise = op == BinaryOp::BitAnd || op == BinaryOp::BitOr || op == BinaryOp::BitXor;
  if (is_bitwise && left.as_bool() && right.as_bool()) return result.value().as_int() == 1;
  return result;
}

std::optional<int> number_order(const Value& left, const Value& right) {
  if (const auto a = left.as_int(), b = right.as_int(); a && b) return order_of(*a, *b);
  const auto a = left.as_float();
  const auto b = right.as_float();
  if ((a && std::isnan(*a)) || (b && std::isnan(*b))) return {};
  if (a && b) return order_of(*a, *b);
  if (b) return order_with_float(big_of(left), *b);
  if (a) return -order_with_float(big_of(right), *a);
  return order_of(big_of(left), big_of(right));
}

bool order_satisfies(ast::CompareOp op, int order) {
  switch (op) {
    case ast::CompareOp::Eq:
      return order == 0;
    case ast::CompareOp::Lt:
      return order < 0;
    case ast::CompareOp::Le:
      return order <= 0;
    case ast::CompareOp::Gt:
      return order > 0;
    case ast::CompareOp::Ge:
      return order >= 0;
    default:
      return order != 0;
  }
}

// As in CPython: the number modulo 2^61 - 1, with its sign.
size_t number_hash(const Value& number) {
  constexpr int kBits = 61;
  constexpr int64_t kModulus = (int64_t{1} << kBits) - 1;
  int64_t hash = 0;
  if (const auto small = number.as_int()) {
    hash = *small % kModulus;
  } else if (const auto real = number.as_float()) {
    if (!std::isfinite(*real)) return *real > 0 ? 314159 : -314159;
    int exponent = 0;
    const Big digits(std::ldexp(std::frexp(*real, &exponent), 53));
    const int shift = ((exponent - 53) % kBits + kBits) % kBits;
    hash = Big(digits * (int64_t{1} << shift) % kModulus).convert_to<int64_t>();
  } else {
    hash = Big(big_of(number) % kModulus).convert_to<int64_t>();
  }
  return hash == -1 ? -2 : hash;
}

double int_to_float(Interpreter& in, const Value& integer) {
  if (const auto small = integer.as_int()) return *small;
  return finite(in, divide_exactly(big_of(integer), 1));
}

Value float_to_int(Interpreter& in, double number) {
  if (std::isnan(number)) in.raise("ValueError", "cannot convert float NaN to integer");
  if (std::isinf(number)) in.raise("OverflowError", "cannot convert float infinity to integer");
  return value_of(in, Big(std::trunc(number)));
}

int64_t bit_length(const Value& integer) { return bits_of(big_of(integer)); }

MaybeValue parse_digits(Interpreter& in, std::string_view digits, int base) {
  if (digits.empty()) return {};
  Big number;
  for (const unsigned char digit : digits) {
    const size_t weight = kDigits.substr(0, base).find(std::tolower(digit));
    if (weight == std::string_view::npos) return {};
    number = number * base + weight;
    check_bits(in, bits_of(number));
    in.spend(1);
  }
  return value_of(in, std::move(number));
}

std::string int_text(const Value& integer, int base) {
  if (const auto small = integer.as_int(); small && base == 10) return std::to_string(*small);
  const Big number = big_of(integer);
  if (base == 10 || number == 0) return number.str();
  std::string text;
  for (Big rest = abs(number); rest != 0; rest /= base)
    text += kDigits[(rest % base).convert_to<int>()];
  if (number < 0) text += '-';
  std::reverse(text.begin(), text.end());
  return text;
}

std::string float_text(double number) {
  if (std::isnan(number)) return "nan";
  const std::string text = fmt::format("{}", number);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

}  // namespace tirc::eval
