#include "frontend/eval/value.h"

#include <bit>

#include "frontend/eval/interpreter.h"
#include "frontend/eval/numbers.h"
#include "frontend/eval/objects.h"

namespace tirc::eval {

Value::Value(std::string text) : Value(make<Str>(std::move(text))) {}
Value Value::tuple(Values items) { return make<Tuple>(std::move(items)); }
Value Value::list(Values items) { return make<List>(std::move(items)); }

const Value& Value::plain() const {
  const Value* inner = object() ? object()->underlying() : nullptr;
  return inner ? *inner : *this;
}

bool Value::is_int() const { return as_int() || is_big_int(*this); }

bool Value::is(const Value& other) const {
  if (data_ == other.data_) return true;
  if (data_.index() != other.data_.index()) return false;
  if (const double* number = std::get_if<double>(&data_))
    return std::bit_cast<uint64_t>(*number) == std::bit_cast<uint64_t>(other.as_float().value());
  // CPython interns the strings that programs compare with `is`.
  const auto* left = dynamic_cast<Str*>(object());
  const auto* right = dynamic_cast<Str*>(other.object());
  return left && right && left->text() == right->text();
}

std::optional<bool> Value::as_bool() const {
  if (const bool* truth = std::get_if<bool>(&data_)) return *truth;
  return {};
}

std::optional<int64_t> Value::as_int() const {
  if (const int64_t* number = std::get_if<int64_t>(&plain().data_)) return *number;
  return as_bool();
}

std::optional<double> Value::as_float() const {
  if (const double* number = std::get_if<double>(&plain().data_)) return *number;
  return {};
}

const std::string* Value::as_str() const {
  const Str* string = as<Str>();
  return string ? &string->text() : nullptr;
}

const Values* Value::as_sequence() const {
  const Sequence* sequence = as<Sequence>();
  return sequence ? &sequence->items : nullptr;
}

std::string Value::type_name() const {
  if (object()) return object()->type_name();
  if (is_none()) return "NoneType";
  if (as_bool()) return "bool";
  return as_float() ? "float" : "int";
}

uint64_t& current_epoch() {
  thread_local uint64_t epoch = 0;
  return epoch;
}

MaybeValue Object::when_used(Interpreter&) { return {}; }
MaybeValue Object::attribute(Interpreter&, const std::string&) { return {}; }
Value Object::missing_attribute(Interpreter& in, const std::string& name) {
  in.raise("AttributeError", fmt::format("'{}' object has no attribute '{}'", type_name(), name));
}
bool Object::set_attribute(Interpreter&, const std::string&, const Value&) { return false; }
MaybeValue Object::call(Interpreter&, const Arguments&) { return {}; }
MaybeValue Object::item(Interpreter&, const Value&) { return {}; }
bool Object::set_item(Interpreter&, const Value&, const Value&) { return false; }
bool Object::delete_item(Interpreter&, const Value&) { return false; }
std::optional<int64_t> Object::length(Interpreter&) { return {}; }
std::optional<bool> Object::contains(Interpreter&, const Value&) { return {}; }
MaybeValue Object::unary(Interpreter&, ast::UnaryOp) { return {}; }
MaybeValue Object::binary(Interpreter&, ast::BinaryOp, const Value&, bool) { return {}; }
MaybeValue Object::in_place(Interpreter&, ast::BinaryOp, const Value&) { return {}; }
MaybeValue Object::compare(Interpreter&, ast::CompareOp, const Value&) { return {}; }
bool Object::equals(Interpreter&, const Value& other) { return other.object() == this; }
size_t Object::hash(Interpreter&) { return std::hash<const Object*>()(this); }
bool Object::truth(Interpreter& in) { return length(in) != 0; }
MaybeValue Object::index(Interpreter&) { return {}; }
MaybeValue Object::iterate(Interpreter&) {
  return is_iterator() ? MaybeValue(self()) : std::nullopt;
}
MaybeValue Object::next(Interpreter&) { return {}; }
MaybeValue Object::enter(Interpreter&) { return {}; }
bool Object::exit(Interpreter&, const Value&) { return false; }
std::string Object::repr(Interpreter&) { return fmt::format("<{} object>", type_name()); }
std::string Object::str(Interpreter& in) { return repr(in); }
MaybeValue Object::builtin(Interpreter&, std::string_view, const Values&) { return {}; }

void dispose(Object* object) {
  constexpr int kDeepestDeletion = 64;
  // Both are at rest whenever no deletion is under way on this thread.
  thread_local int depth = 0;
  thread_local std::vector<Object*>* postponed = nullptr;
  if (depth == kDeepestDeletion) return postponed->push_back(object);
  if (++depth > 1) {
    delete object;
  } else {
    std::vector<Object*> rest;
    postponed = &rest;
    delete object;
    while (!rest.empty()) {
      Object* last = rest.back();
      rest.pop_back();
      delete last;
    }
    postponed = nullptr;
  }
  --depth;
}

}  // namespace tirc::eval
