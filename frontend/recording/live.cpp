#include "frontend/recording/live.h"

#include <nlohmann/json.hpp>

namespace tirc::recording {

using eval::Interpreter;
using eval::MaybeValue;

MaybeValue Live::ask(Interpreter& in, std::string_view operation, const eval::Arguments& operands) {
  Json question = {{"ask", operation}};
  if (!encode(in, Value::tuple(operands.positional), question["arguments"])) return std::nullopt;
  for (const auto& [name, value] : operands.keywords)
    if (!encode(in, value, question["keywords"][name])) return std::nullopt;
  return decoder_.ask(question);
}

Value Live::ask_of_self(Interpreter& in, std::string_view operation) {
  return ask(in, operation, {{self()}}).value_or(Value());
}

MaybeValue Live::attribute(Interpreter& in, const std::string& name) {
  try {
    return ask(in, "getattr", {{self(), name}});
  } catch (const eval::PythonError& error) {
    if (!in.is_error(error, "AttributeError")) throw;
    return std::nullopt;
  }
}

// A helper that is given a kernel's own values has to run here, from its source.
MaybeValue Live::call(Interpreter& in, const eval::Arguments& arguments) {
  eval::Arguments operands = arguments;
  operands.positional.insert(operands.positional.begin(), self());
  if (const MaybeValue result = ask(in, "call", operands))
    if (!result->is(in.not_implemented())) return result;
  const Value function = ask_of_self(in, "source");
  if (function.is_none())
    in.fail(
        fmt::format("`{}` has no Python source, so it can be given only plain data that it "
                    "does not change",
                    label));
  return in.call(function, arguments);
}

MaybeValue Live::item(Interpreter& in, const Value& index) {
  if (MaybeValue result = ask(in, "getitem", {{self(), index}})) return result;
  in.fail(fmt::format("`{}` can be indexed only by constants; pass it to the kernel as a tensor",
                      label));
}

std::optional<int64_t> Live::length(Interpreter& in) { return in.to_int(ask_of_self(in, "len")); }

std::optional<bool> Live::contains(Interpreter& in, const Value& needle) {
  const MaybeValue result = ask(in, "contains", {{self(), needle}});
  return result ? std::optional(in.truth(*result)) : std::nullopt;
}

MaybeValue Live::unary(Interpreter& in, ast::UnaryOp op) {
  return ask_of_self(in, ast::spelling(op));
}

MaybeValue Live::binary(Interpreter& in, ast::BinaryOp op, const Value& other, bool reflected) {
  return ask(in, ast::spelling(op), {{reflected ? other : self(), reflected ? self() : other}});
}

MaybeValue Live::compare(Interpreter& in, ast::CompareOp op, const Value& other) {
  return ask(in, ast::spelling(op), {{self(), other}});
}

bool Live::equals(Interpreter& in, const Value& other) {
  if (other.object() == this) return true;
  const MaybeValue result = compare(in, ast::CompareOp::Eq, other);
  return result && in.truth(*result);
}

// Two of them may be equal, and the program's own hashes change from run to run.
size_t Live::hash(Interpreter&) { return 0; }

bool Live::truth(Interpreter& in) { return in.truth(ask_of_self(in, "bool")); }
MaybeValue Live::index(Interpreter& in) { return ask_of_self(in, "index"); }
MaybeValue Live::iterate(Interpreter& in) { return in.iterate(ask_of_self(in, "tuple")); }
std::string Live::repr(Interpreter& in) { return in.to_str(ask_of_self(in, "repr")); }
std::string Live::str(Interpreter& in) { return in.to_str(ask_of_self(in, "str")); }

MaybeValue Live::builtin(Interpreter& in, std::string_view name, const eval::Values& arguments) {
  return ask(in, name, {arguments});
}

}  // namespace tirc::recording
