#include <algorithm>
#include <array>

#include "frontend/eval/class.h"
#include "frontend/eval/hashes.h"
#include "frontend/eval/interpreter.h"
#include "frontend/eval/journal.h"
#include "frontend/eval/objects.h"

namespace tirc::eval {
namespace {

// In the order of the enumerators.
constexpr std::array kUnaryMethods = {"__pos__", "__neg__", "__invert__"};
constexpr std::array kCompareMethods = {"__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"};
constexpr std::array kBinaryStems = {"add",      "sub", "mul", "matmul", "truediv",
                                     "floordiv", "mod", "pow", "lshift", "rshift",
                                     "and",      "or",  "xor"};

std::string binary_method(const char* prefix, ast::BinaryOp op) {
  return fmt::format("__{}{}__", prefix, kBinaryStems.at(size_t(op)));
}

Instance* data_descriptor(const Value* member) {
  Instance* descriptor = member ? member->as<Instance>() : nullptr;
  return descriptor && descriptor->type().find("__set__") ? descriptor : nullptr;
}

// False if the class and all its bases list their fields in `__slots__`, and none lists `name`.
bool has_slot(Interpreter& in, const Class& type, const std::string& name) {
  return type.is_native() || std::ranges::any_of(type.lineage(), [&](const Class* each) {
           const Value* slots = each->members.find("__slots__");
           if (!slots) return !each->is_native();
           const Value names = slots->as_str() ? Value::tuple({*slots}) : *slots;
           return in.contains(names, name) || in.contains(names, "__dict__");
         });
}

// Runs `step`; nothing if it raises `error`.
template <typename Step>
MaybeValue unless_raised(Interpreter& in, const std::string& error, Step step) {
  try {
    return step();
  } catch (const PythonError& raised) {
    if (!in.is_error(raised, error)) throw;
    return {};
  }
}

}  // namespace

MaybeValue Instance::call_special(Interpreter& in, std::string_view name, Values arguments) {
  const Value* method = type_->find(name);
  if (!method) return {};
  const Value receiver = self();
  return in.call(bind_member(in, Value(*method), &receiver, *type_), {std::move(arguments)});
}

MaybeValue Instance::call_operator(Interpreter& in, const std::string& name, const Value& other) {
  MaybeValue result = call_special(in, name, {other});
  return result && result->is(in.not_implemented()) ? std::nullopt : result;
}

MaybeValue Instance::attribute(Interpreter& in, const std::string& name) {
  if (const Value* field = fields.find(name); field && !data_descriptor(type_->find(name))) {
    in.journal().has_read(*this, name, *field);
    return *field;
  }
  in.journal().has_read(*this, name, {});
  const Value receiver = self();
  if (const MaybeValue member = find_member(in, *type_, name))
    return bind_member(in, *member, &receiver, *type_);
  if (name == "__class__") return type_;
  if (name == "__dict__") return in.call(in.builtin("_Fields"), {{receiver}});
  return call_special(in, "__getattr__", {name});
}

void Instance::store(Interpreter& in, const std::string& name, const Value& value) {
  if (Instance* descriptor = data_descriptor(type_->find(name))) {
    descriptor->call_special(in, "__set__", {self(), value});
    return;
  }
  if (!has_slot(in, *type_, name))
    in.raise("AttributeError", fmt::format("'{}' object has no attribute '{}'", type_name(), name));
  in.journal().will_change(*this, name);
  fields.set(name, value);
}

bool Instance::set_attribute(Interpreter& in, const std::string& name, const Value& value) {
  return call_special(in, "__setattr__", {name, value}).has_value();
}

bool Instance::is_callable() const { return type_->find("__call__"); }

MaybeValue Instance::call(Interpreter& in, const Arguments& arguments) {
  const Value* method = type_->find("__call__");
  if (!method) return {};
  const Value receiver = self();
  return in.call(bind_member(in, Value(*method), &receiver, *type_), arguments);
}

MaybeValue Instance::item(Interpreter& in, const Value& index) {
  if (MaybeValue result = call_special(in, "__getitem__", {index})) return result;
  if (!inner_) return {};
  if (type_->find("__missing__") && !in.contains(*inner_, index))
    return call_special(in, "__missing__", {index});
  return in.item(*inner_, index);
}

bool Instance::set_item(Interpreter& in, const Value& index, const Value& value) {
  if (call_special(in, "__setitem__", {index, value})) return true;
  return inner_object() && inner_object()->set_item(in, index, value);
}

bool Instance::delete_item(Interpreter& in, const Value& index) {
  if (call_special(in, "__delitem__", {index})) return true;
  return inner_object() && inner_object()->delete_item(in, index);
}

std::optional<int64_t> Instance::length(Interpreter& in) {
  if (const MaybeValue result = call_special(in, "__len__")) return in.to_int(*result, "a length");
  return inner_object() ? inner_object()->length(in) : std::nullopt;
}

std::optional<bool> Instance::contains(Interpreter& in, const Value& needle) {
  if (const MaybeValue result = call_special(in, "__contains__", {needle}))
    return in.truth(*result);
  return inner_object() ? inner_object()->contains(in, needle) : std::nullopt;
}

MaybeValue Instance::unary(Interpreter& in, ast::UnaryOp op) {
  return call_special(in, kUnaryMethods.at(size_t(op)));
}

MaybeValue Instance::binary(Interpreter& in, ast::BinaryOp op, const Value& other, bool reflected) {
  if (MaybeValue result = call_operator(in, binary_method(reflected ? "r" : "", op), other))
    return result;
  return inner_object() ? inner_object()->binary(in, op, other, reflected) : std::nullopt;
}

MaybeValue Instance::in_place(Interpreter& in, ast::BinaryOp op, const Value& other) {
  if (MaybeValue result = call_operator(in, binary_method("i", op), other)) return result;
  const MaybeValue result = inner_object() ? inner_object()->in_place(in, op, other) : std::nullopt;
  return result && result->is(inner_.value()) ? self() : result;
}

MaybeValue Instance::compare(Interpreter& in, ast::CompareOp op, const Value& other) {
  if (MaybeValue result = call_operator(in, kCompareMethods.at(size_t(op)), other)) return result;
  if (op == ast::CompareOp::Ne)
    if (const MaybeValue result = call_operator(in, "__eq__", other)) return !in.truth(*result);
  return inner_object() ? inner_object()->compare(in, op, other) : std::nullopt;
}

bool Instance::equals(Interpreter& in, const Value& other) {
  if (const MaybeValue result = call_operator(in, "__eq__", other)) return in.truth(*result);
  return inner_ && in.equals(*inner_, other.plain());
}

size_t Instance::hash(Interpreter& in) {
  for (const Class* each : type_->lineage()) {
    const Value* method = each->members.find("__hash__");
    if (method && !method->is_none())
      return method_hash(in, [&] { return in.call_method(self(), "__hash__"); });
    if (method || each->members.find("__eq__"))
      in.raise("TypeError", fmt::format("unhashable type: '{}'", type_name()));
  }
  return inner_ ? in.hash(*inner_) : Object::hash(in);
}

bool Instance::truth(Interpreter& in) {
  if (const MaybeValue result = call_special(in, "__bool__")) return in.truth(*result);
  return inner_ && !inner_object() ? in.truth(*inner_) : Object::truth(in);
}

MaybeValue Instance::index(Interpreter& in) { return call_special(in, "__index__"); }

MaybeValue Instance::iterate(Interpreter& in) {
  if (MaybeValue result = call_special(in, "__iter__")) return result;
  if (inner_object()) return inner_object()->iterate(in);
  if (!type_->find("__getitem__")) return {};
  return make_iterator([owner = self(), i = int64_t{0}](Interpreter& in) mutable {
    return unless_raised(in, "IndexError", [&] { return in.item(owner, i++); });
  });
}

bool Instance::is_iterator() const { return type_->find("__next__"); }

MaybeValue Instance::next(Interpreter& in) {
  return unless_raised(in, "StopIteration", [&] { return call_special(in, "__next__"); });
}

MaybeValue Instance::enter(Interpreter& in) { return call_special(in, "__enter__"); }

bool Instance::exit(Interpreter& in, const Value& exception) {
  const Value type = exception.is_none() ? Value() : in.type_of(exception).self();
  return in.truth(in.call_method(self(), "__exit__", {type, exception, {}}));
}

std::string Instance::repr(Interpreter& in) {
  if (const MaybeValue text = call_special(in, "__repr__"))
    return in.to_str(*text, "the result of __repr__");
  return inner_ ? in.repr(*inner_) : Object::repr(in);
}

std::string Instance::str(Interpreter& in) {
  if (const MaybeValue text = call_special(in, "__str__"))
    return in.to_str(*text, "the result of __str__");
  return inner_ && inner_->as_str() ? *inner_->as_str() : repr(in);
}

MaybeValue Instance::builtin(Interpreter& in, std::string_view name, const Values& arguments) {
  if (arguments[0].object() != this || name == "bool") return {};
  const std::string method = fmt::format("__{}__", name.substr(name.rfind('.') + 1));
  return call_special(in, method, Values(arguments.begin() + 1, arguments.end()));
}

}  // namespace tirc::eval
