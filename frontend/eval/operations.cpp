// Python's operations on any values: each asks the objects' hooks, or raises Python's error.
#include "frontend/eval/class.h"
#include "frontend/eval/function.h"
#include "frontend/eval/interpreter.h"
#include "frontend/eval/journal.h"
#include "frontend/eval/numbers.h"
#include "frontend/eval/objects.h"
#include "frontend/eval/runtime_text.h"
#include "frontend/eval/unordered.h"

namespace tirc::eval {
namespace {

using ast::CompareOp;

[[noreturn]] void lacks(Interpreter& in, const Value& value, std::string_view complaint) {
  Opaque::check_known(in, value);
  in.raise("TypeError", fmt::format("'{}' object {}", value.type_name(), complaint));
}

bool is_bare_number(const Value& value) {
  return value.object() ? !value.object()->underlying() && is_big_int(value) : !value.is_none();
}

CompareOp mirrored(CompareOp op) {
  switch (op) {
    case CompareOp::Lt:
      return CompareOp::Gt;
    case CompareOp::Le:
      return CompareOp::Ge;
    case CompareOp::Gt:
      return CompareOp::Lt;
    case CompareOp::Ge:
      return CompareOp::Le;
    default:
      return op;
  }
}

// A foreign package is certainly not None, but what it computes may be anything.
bool identical(Interpreter& in, const Value& left, const Value& right) {
  if (const std::string* text = left.as_str()) in.spend(text->size() / kBytesPerStep);
  if (left.is(right)) return true;
  for (const Value* each : {&left, &right})
    if (const auto* opaque = each->as<Opaque>(); opaque && opaque->path() != opaque->origin())
      opaque->refuse(in);
  return false;
}

MaybeValue compare_numbers(CompareOp op, const Value& left, const Value& right) {
  if (!is_number(left) || !is_number(right)) return {};
  const std::optional<int> order = number_order(left, right);
  return order ? order_satisfies(op, *order) : op == CompareOp::Ne;
}

Value compare_values(Interpreter& in, CompareOp op, const Value& left, const Value& right) {
  in.check_stack();
  MaybeValue result;
  if (left.object()) result = left.object()->compare(in, op, right);
  if (!result && right.object()) result = right.object()->compare(in, mirrored(op), left);
  if (!result) result = compare_numbers(op, left, right);
  if (result) return *result;
  if (op == CompareOp::Eq || op == CompareOp::Ne)
    return in.equals(left, right) == (op == CompareOp::Eq);
  in.raise("TypeError", fmt::format("'{}' not supported between instances of '{}' and '{}'",
                                    spelling(op), left.type_name(), right.type_name()));
}

// For a program that opens and closes a native context by hand.
Value context_method(const Value& context, const std::string& name) {
  if (name == "__exit__")
    return native("__exit__(kind, exception, traceback)",
                  [context](Interpreter& in, const Bound& args) -> Value {
                    return context.object()->exit(in, args[1]);
                  });
  return native("__enter__()", [context](Interpreter& in, const Bound&) {
    const MaybeValue entered = context.object()->enter(in);
    if (!entered) in.wrong_type(context, "what is entered", "a context manager");
    return *entered;
  });
}

}  // namespace

int64_t Interpreter::to_int(const Value& value, std::string_view what) {
  if (const auto number = value.as_int()) return *number;
  if (value.is_int()) raise("OverflowError", fmt::format("{} does not fit 64 bits", what));
  const MaybeValue index = value.object() ? value.object()->index(*this) : std::nullopt;
  if (!index || !index->is_int()) wrong_type(value, what, "an integer");
  return to_int(*index, what);
}

double Interpreter::to_float(const Value& value, std::string_view what) {
  if (const auto number = value.as_float()) return *number;
  if (!value.is_int()) wrong_type(value, what, "a number");
  return int_to_float(*this, value);
}

const std::string& Interpreter::to_str(const Value& value, std::string_view what) {
  if (!value.as_str()) wrong_type(value, what, "a string");
  return *value.as_str();
}

Values Interpreter::to_values(const Value& iterable) {
  if (auto* range = iterable.as<Range>()) check_size(range->length(*this).value());
  Values items;
  const Value iterator = iterate(iterable);
  while (MaybeValue item = next(iterator)) {
    check_size(items.size() + 1);
    items.push_back(std::move(*item));
  }
  return items;
}

Value Interpreter::call(const Value& callee, const Arguments& arguments) {
  check_stack();
  if (Object* object = callee.object())
    if (MaybeValue result = object->call(*this, arguments)) return std::move(*result);
  lacks(*this, callee, "is not callable");
}

Value Interpreter::call_method(const Value& object, const std::string& name, Values arguments) {
  return call(attribute(object, name), {std::move(arguments)});
}

MaybeValue Interpreter::find_attribute(const Value& object, const std::string& name) {
  check_stack();
  if (object.object())
    if (MaybeValue found = object.object()->attribute(*this, name)) return found;
  if (object.as<Instance>()) return {};
  Class& type = type_of(object);
  if (name == "__class__") return type.self();
  const MaybeValue member = find_member(*this, type, name);
  return member ? bind_member(*this, *member, &object, type) : member;
}

Value Interpreter::attribute(const Value& object, const std::string& name) {
  if (MaybeValue found = find_attribute(object, name)) return std::move(*found);
  if (const Class* type = object.as<Class>())
    raise("AttributeError",
          fmt::format("type object '{}' has no attribute '{}'", type->name(), name));
  if (object.object() && !object.as<Instance>() && (name == "__enter__" || name == "__exit__"))
    return context_method(object, name);
  if (object.object()) return object.object()->missing_attribute(*this, name);
  raise("AttributeError",
        fmt::format("'{}' object has no attribute '{}'", object.type_name(), name));
}

void Interpreter::set_attribute(const Value& object, const std::string& name, const Value& value) {
  if (object.object() && object.object()->set_attribute(*this, name, value)) return;
  raise("AttributeError",
        fmt::format("cannot set attribute '{}' of a '{}' object", name, object.type_name()));
}

Value Interpreter::item(const Value& object, const Value& index) {
  if (object.object())
    if (MaybeValue found = object.object()->item(*this, index)) return std::move(*found);
  lacks(*this, object, "is not subscriptable");
}

void Interpreter::set_item(const Value& object, const Value& index, const Value& value) {
  if (!object.object() || !object.object()->set_item(*this, index, value))
    lacks(*this, object, "does not support item assignment");
}

void Interpreter::delete_item(const Value& object, const Value& index) {
  if (!object.object() || !object.object()->delete_item(*this, index))
    lacks(*this, object, "does not support item deletion");
}

int64_t Interpreter::length(const Value& object) {
  if (object.object())
    if (const auto count = object.object()->length(*this)) return *count;
  lacks(*this, object, "has no len()");
}

bool Interpreter::contains(const Value& container, const Value& needle) {
  if (container.object())
    if (const auto found = container.object()->contains(*this, needle)) return *found;
  const Value iterator = iterate(container);
  if (is_unordered(iterator)) return contains(iterator, needle);
  while (const MaybeValue each = next(iterator))
    if (equals(*each, needle)) return true;
  return false;
}

Value Interpreter::unary(ast::UnaryOp op, const Value& operand) {
  if (op == ast::UnaryOp::Not) return !truth(operand);
  MaybeValue result;
  if (operand.object()) result = operand.object()->unary(*this, op);
  if (!result && is_number(operand)) result = number_unary(*this, op, operand);
  if (result) return *result;
  raise("TypeError",
        fmt::format("bad operand type for unary {}: '{}'", spelling(op), operand.type_name()));
}

Value Interpreter::binary(ast::BinaryOp op, const Value& left, const Value& right) {
  MaybeValue result;
  if (left.object()) result = left.object()->binary(*this, op, right, false);
  if (!result && right.object()) result = right.object()->binary(*this, op, left, true);
  if (!result && is_number(left) && is_number(right))
    result = number_binary(*this, op, left, right);
  if (result) return std::move(*result);
  raise("TypeError", fmt::format("unsupported operand type(s) for {}: '{}' and '{}'", spelling(op),
                                 left.type_name(), right.type_name()));
}

Value Interpreter::in_place(ast::BinaryOp op, const Value& left, const Value& right) {
  if (left.object())
    if (MaybeValue result = left.object()->in_place(*this, op, right)) return std::move(*result);
  return binary(op, left, right);
}

Value Interpreter::compare(CompareOp op, const Value& left, const Value& right) {
  if (op == CompareOp::Is || op == CompareOp::IsNot)
    return identical(*this, left, right) == (op == CompareOp::Is);
  if (op == CompareOp::In || op == CompareOp::NotIn)
    return contains(right, left) == (op == CompareOp::In);
  return compare_values(*this, op, left, right);
}

bool Interpreter::equals(const Value& left, const Value& right) {
  spend(1);
  check_stack();
  if (const std::string* text = left.as_str()) spend(text->size() / kBytesPerStep);
  if (left.is(right)) return true;
  if (is_bare_number(left) && is_bare_number(right)) return number_order(left, right) == 0;
  Opaque::check_known(*this, left);
  Opaque::check_known(*this, right);
  if (left.object() && left.object()->equals(*this, right)) return true;
  // Two of a kind would only repeat the comparison, at every level of nesting.
  return right.object() && left.type_name() != right.type_name() &&
         right.object()->equals(*this, left);
}

size_t Interpreter::hash(const Value& value) {
  spend(1);
  check_stack();
  if (is_bare_number(value)) return number_hash(value);
  return value.object() ? value.object()->hash(*this) : 0;
}

bool Interpreter::truth(const Value& value) {
  if (value.object()) return value.object()->truth(*this);
  return !value.is_none() && value.as_int() != 0 && value.as_float() != 0;
}

Value Interpreter::iterate(const Value& iterable) {
  Opaque::check_known(*this, iterable);
  if (iterable.object())
    if (MaybeValue iterator = iterable.object()->iterate(*this)) return std::move(*iterator);
  lacks(*this, iterable, "is not iterable");
}

MaybeValue Interpreter::next(const Value& iterator) {
  spend(1);
  check_stack();
  if (!iterator.object() || !iterator.object()->is_iterator())
    lacks(*this, iterator, "is not an iterator");
  Object& object = *iterator.object();
  if (object.doubt) refuse_doubted(object);
  const uint64_t started = current_epoch();
  MaybeValue item = object.next(*this);
  if (item && !iterator.as<Instance>()) journal_->has_advanced(object, started);
  return item;
}

std::string Interpreter::repr(const Value& value) {
  spend(1);
  check_stack();
  note_shown(value);
  if (value.is_none()) return "None";
  if (const auto truth = value.as_bool()) return *truth ? "True" : "False";
  if (!is_bare_number(value)) return value.object()->repr(*this);
  if (const auto number = value.as_float()) return float_text(*number);
  if (value.object()) spend(bit_length(value));
  return int_text(value);
}

std::string Interpreter::str(const Value& value) {
  note_shown(value);
  return value.object() && !is_bare_number(value) ? value.object()->str(*this) : repr(value);
}

Class& Interpreter::type_of(const Value& value) {
  const auto* instance = value.as<Instance>();
  return instance ? instance->type() : native_type(value.type_name());
}

bool Interpreter::is_instance(const Value& value, const Value& type_or_types) {
  Opaque::check_known(*this, value);
  check_stack();
  if (type_or_types.is_none()) return value.is_none();
  if (const auto* foreign = type_or_types.as<Opaque>()) {
    // Only the heir of an unknown base can be of a foreign class.
    for (const Class* each : type_of(value).lineage())
      if (each->unknown_as) foreign->refuse(*this);
    return false;
  }
  if (const Tuple* types = type_or_types.as<Tuple>()) {
    spend(types->items.size());
    for (const Value& type : types->items)
      if (is_instance(value, type)) return true;
    return false;
  }
  const Class* type = type_or_types.as<Class>();
  if (!type) wrong_type(type_or_types, "what isinstance() tests for", "a type or a tuple of types");
  if (type_of(value).is_subclass_of(*type)) return true;
  const Value* test = type->members.find("__class_accepts__");
  return test && truth(call(Value(*test), {{value}}));
}

MaybeValue Interpreter::defer_builtin(std::string_view name, const Values& arguments) {
  for (const Value& each : arguments)
    if (each.object())
      if (MaybeValue result = each.object()->builtin(*this, name, arguments)) return result;
  return {};
}

}  // namespace tirc::eval
