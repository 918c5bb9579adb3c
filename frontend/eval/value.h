// The values of compile-time Python, and the base class of everything that is not a plain number.
//
// A value belongs to one Interpreter, must not be shared with another, and must not be used after
// it: syntax trees and modules go with the interpreter.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "frontend/syntax/ast.h"

namespace tirc::eval {

class Interpreter;
class Object;
class Value;
using Values = std::vector<Value>;

class Value {
 public:
  Value() = default;  // None.
  template <typename T>
    requires std::is_arithmetic_v<T>
  Value(T number) {
    if constexpr (std::is_same_v<T, bool>)
      data_ = number;
    else if constexpr (std::is_integral_v<T>)
      data_ = static_cast<int64_t>(number);  // See from_unsigned for 2^63 and above.
    else
      data_ = static_cast<double>(number);
  }
  Value(std::string text);
  Value(const char* text) : Value(std::string(text)) {}
  template <typename T>
  Value(std::shared_ptr<T> object) : data_(std::shared_ptr<Object>(std::move(object))) {}

  static Value from_unsigned(uint64_t number);
  static Value tuple(Values items);
  static Value list(Values items);

  bool is_none() const { return std::holds_alternative<std::monostate>(data_); }
  bool is_int() const;  // Of any size. A bool is an int, as in Python.
  bool is(const Value& other) const;

  // None of these converts, but all see through subclasses: an IntEnum member is an int and a
  // named tuple is a Tuple. Each is empty or null for another type.
  std::optional<bool> as_bool() const;
  std::optional<int64_t> as_int() const;        // Also empty where it does not fit.
  std::optional<uint64_t> as_unsigned() const;  // Likewise.
  std::optional<double> as_float() const;
  const std::string* as_str() const;
  const Values* as_sequence() const;  // The items of a tuple or a list.
  template <typename T>
  T* as() const {
    if (T* self = dynamic_cast<T*>(object())) return self;
    return dynamic_cast<T*>(plain().object());
  }

  // The builtin value inside an instance of a builtin type's subclass; otherwise this value.
  const Value& plain() const;
  // Null for None, a bool, a float and an int that fits 64 bits.
  Object* object() const {
    const auto* pointer = std::get_if<std::shared_ptr<Object>>(&data_);
    return pointer ? pointer->get() : nullptr;
  }
  std::string type_name() const;

 private:
  std::variant<std::monostate, bool, int64_t, double, std::shared_ptr<Object>> data_;
};

using MaybeValue = std::optional<Value>;
using NamedValues = std::vector<std::pair<std::string, Value>>;

struct Arguments {
  Values positional;
  NamedValues keywords;
};

// Tells what is older than a span of the journal: see journal.h. Each thread has its own.
uint64_t& current_epoch();

// Derive from this to give Python a new kind of value, and create it with make<T>().
//
// A hook that returns nothing, or false, declines: the interpreter then tries the other operand, or
// raises the error that Python would. To refuse in your own words, call Interpreter::fail.
class Object : public std::enable_shared_from_this<Object> {
 public:
  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;

  Value self() { return shared_from_this(); }

  // For messages, and what type() and isinstance() go by: see Interpreter::native_type.
  virtual std::string type_name() const = 0;
  // Whether this stands for something that exists only when the kernel runs. Such a value cannot
  // be handed to a foreign package.
  virtual bool is_runtime_value() const { return false; }

  // What an expression that evaluates to this object gives, if that is another.
  virtual MaybeValue when_used(Interpreter& in);

  virtual MaybeValue attribute(Interpreter& in, const std::string& name);
  // The last word on `x.name` when there is no such attribute. By default an AttributeError.
  virtual Value missing_attribute(Interpreter& in, const std::string& name);
  virtual bool set_attribute(Interpreter& in, const std::string& name, const Value& value);

  virtual bool is_callable() const { return false; }  // Override together with call().
  virtual MaybeValue call(Interpreter& in, const Arguments& arguments);
  // Whether, as a class's attribute, it receives the instance as its first argument.
  virtual bool binds_self() const { return false; }

  // `index` is a Tuple for `x[i, j]` and a Slice for `x[i:j]`.
  virtual MaybeValue item(Interpreter& in, const Value& index);
  virtual bool set_item(Interpreter& in, const Value& index, const Value& value);
  virtual bool delete_item(Interpreter& in, const Value& index);
  virtual std::optional<int64_t> length(Interpreter& in);
  virtual std::optional<bool> contains(Interpreter& in, const Value& needle);

  // Never `not`: see truth() and Rules::logical_not.
  virtual MaybeValue unary(Interpreter& in, ast::UnaryOp op);
  // `this op other`, or `other op this` when reflected.
  virtual MaybeValue binary(Interpreter& in, ast::BinaryOp op, const Value& other, bool reflected);
  // `this op= other`, for values that change in place. Declining falls back to binary().
  virtual MaybeValue in_place(Interpreter& in, ast::BinaryOp op, const Value& other);
  // `this op other` for == != < <= > >=. When this is the right operand, `op` arrives mirrored.
  // By default == and != follow equals().
  virtual MaybeValue compare(Interpreter& in, ast::CompareOp op, const Value& other);
  // Equality as containers see it: `in`, dict keys, == on tuples. By default identity. Either
  // side may say yes. An object that equals a str must hash as Interpreter::hash of that str.
  virtual bool equals(Interpreter& in, const Value& other);
  virtual size_t hash(Interpreter& in);
  virtual bool truth(Interpreter& in);  // By default length() != 0, or else true.
  // The int that this stands for where Python wants one (`__index__`).
  virtual MaybeValue index(Interpreter& in);

  // An iterator, such as iterator_over() makes. Also serves unpacking.
  virtual MaybeValue iterate(Interpreter& in);
  virtual bool is_iterator() const { return false; }  // Override together with next().
  virtual MaybeValue next(Interpreter& in);           // Nothing at the end.

  // `with this as result`. exit() gets the Python exception that is passing, or None, and returns
  // whether to swallow it. It is not called when a CompileError ends the evaluation.
  virtual MaybeValue enter(Interpreter& in);
  virtual bool exit(Interpreter& in, const Value& exception);

  virtual std::string repr(Interpreter& in);
  virtual std::string str(Interpreter& in);  // By default repr().

  // Takes over a builtin that has this object among its arguments: abs, bool, divmod, float, int,
  // max, min, pow, range, round, and math's functions as "math.ceil" and so on. min and max come
  // with exactly two arguments, folded from the left; only calls without keywords come here.
  virtual MaybeValue builtin(Interpreter& in, std::string_view name, const Values& arguments);

  // For the interpreter's own use.
  virtual const Value* underlying() const { return nullptr; }
  virtual void drop_references() {}
  bool is_tracked = false;
  static constexpr uint64_t kNeverWatched = UINT64_MAX;  // As the birth of a cache.
  uint64_t birth = current_epoch();
  // Set where the object's state cannot be known. Any use of it gets this error, at the use unless
  // it has a location.
  std::shared_ptr<const Diagnostic> doubt;
};

inline bool is_runtime_value(const Value& value) {
  return value.object() && value.object()->is_runtime_value();
}

// Deletes without recursing deeply, however long a chain of objects hangs from this one.
void dispose(Object* object);

template <typename T, typename... Parameters>
std::shared_ptr<T> make(Parameters&&... parameters) {
  return std::shared_ptr<T>(new T(std::forward<Parameters>(parameters)...), &dispose);
}

}  // namespace tirc::eval
