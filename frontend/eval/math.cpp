// The floating-point functions of `math`; library/math.py has the rest.
#include <cmath>

#include "frontend/eval/builtins.h"
#include "frontend/eval/module.h"
#include "frontend/eval/numbers.h"

namespace tirc::eval {
namespace {

using Unary = double (*)(double);
using Binary = double (*)(double, double);

constexpr std::pair<const char*, Unary> kUnary[] = {
    {"sqrt", std::sqrt},   {"cbrt", std::cbrt},   {"exp", std::exp},     {"exp2", std::exp2},
    {"expm1", std::expm1}, {"log2", std::log2},   {"log10", std::log10}, {"log1p", std::log1p},
    {"sin", std::sin},     {"cos", std::cos},     {"tan", std::tan},     {"asin", std::asin},
    {"acos", std::acos},   {"atan", std::atan},   {"sinh", std::sinh},   {"cosh", std::cosh},
    {"tanh", std::tanh},   {"asinh", std::asinh}, {"acosh", std::acosh}, {"atanh", std::atanh},
    {"erf", std::erf},     {"erfc", std::erfc},   {"fabs", std::fabs},   {"gamma", std::tgamma}};
constexpr std::pair<const char*, Unary> kRounding[] = {
    {"ceil", std::ceil}, {"floor", std::floor}, {"trunc", std::trunc}};
constexpr std::pair<const char*, Binary> kBinary[] = {
    {"pow", std::pow},           {"atan2", std::atan2},         {"fmod", std::fmod},
    {"copysign", std::copysign}, {"remainder", std::remainder}, {"nextafter", std::nextafter}};

double checked(Interpreter& in, double result, double x, double y = 1) {
  if (std::isnan(result) && !std::isnan(x) && !std::isnan(y))
    in.raise("ValueError", "math domain error");
  if (std::isinf(result) && std::isfinite(x) && std::isfinite(y)) {
    if (std::abs(x) <= 1) in.raise("ValueError", "math domain error");  // A pole.
    in.raise("OverflowError", "math range error");
  }
  return result;
}

double number(Interpreter& in, const Value& value) {
  return in.to_float(value, "the argument of a function of 'math'");
}

Value logarithm(Interpreter& in, const Bound& args) {
  const auto log_of = [&](const Value& value) {
    const double x = number(in, value);
    return checked(in, std::log(x), x);
  };
  if (args[1].is_none()) return log_of(args[0]);
  return in.binary(ast::BinaryOp::Div, log_of(args[0]), log_of(args[1]));
}

}  // namespace

void add_math_functions(Interpreter&, Module& module) {
  const auto add = [&](const char* name, const char* parameters, NativeBody body) {
    module.set(name, deferring(fmt::format("math.{}({}, /)", name, parameters), std::move(body)));
  };
  for (const auto& entry : kUnary)
    add(entry.first, "x", [&entry](Interpreter& in, const Bound& args) {
      const double x = number(in, args[0]);
      return checked(in, entry.second(x), x);
    });
  for (const auto& entry : kRounding)
    add(entry.first, "x", [&entry](Interpreter& in, const Bound& args) {
      if (args[0].is_int()) return in.unary(ast::UnaryOp::Plus, args[0]);
      return float_to_int(in, entry.second(number(in, args[0])));
    });
  for (const auto& entry : kBinary)
    add(entry.first, "x, y", [&entry](Interpreter& in, const Bound& args) {
      const double x = number(in, args[0]);
      const double y = number(in, args[1]);
      return checked(in, entry.second(x, y), x, y);
    });
  add("log", "x, base=None", logarithm);
  add("isnan", "x",
      [](Interpreter& in, const Bound& args) { return std::isnan(number(in, args[0])); });
  add("isinf", "x",
      [](Interpreter& in, const Bound& args) { return std::isinf(number(in, args[0])); });
  add("isfinite", "x",
      [](Interpreter& in, const Bound& args) { return std::isfinite(number(in, args[0])); });
  add("ldexp", "x, i", [](Interpreter& in, const Bound& args) {
    return checked(in, std::scalbln(number(in, args[0]), in.to_int(args[1])), 2);
  });
  add("frexp", "x", [](Interpreter& in, const Bound& args) {
    int exponent = 0;
    const double mantissa = std::frexp(number(in, args[0]), &exponent);
    return Value::tuple({mantissa, exponent});
  });
}

}  // namespace tirc::eval
