// Classes and their instances.
#pragma once

#include <functional>
#include <map>

#include "frontend/eval/value.h"

namespace tirc::eval {

// Named values in order of creation.
class Namespace {
 public:
  const Value* find(std::string_view name) const;
  void set(const std::string& name, Value value);
  bool erase(std::string_view name);
  void clear();
  Value to_dict(Interpreter& in) const;  // A copy.
  const NamedValues& all() const { return all_; }

 private:
  size_t position(std::string_view name) const;

  NamedValues all_;
  std::map<std::string, size_t, std::less<>> positions_;  // Only of a large namespace.
};

class Class final : public Object {
 public:
  // A `class` statement's. `members` holds what its body bound.
  static std::shared_ptr<Class> create(Interpreter& in, std::string name, const Values& bases,
                                       Namespace members, const NamedValues& keywords = {});
  // Stands for a base from a package that tirc does not have. What its heirs do not define
  // themselves is unknown.
  static std::shared_ptr<Class> unknown(Interpreter& in, const Value& opaque);
  // A type whose values are not Instances. See Interpreter::native_type.
  Class(std::string name, Class* base, bool is_native);

  const std::string& name() const { return name_; }
  bool is_native() const { return is_native_; }
  bool is_subclass_of(const Class& other) const;
  // Searches the bases too: only those that follow `after`, if it is given.
  const Value* find(std::string_view name, const Class* after = nullptr) const;
  // This class and then its bases, in the order of search.
  const std::vector<Class*>& lineage() const { return lineage_; }

  Namespace members;
  MaybeValue unknown_as;  // Of a class from unknown().
  Value constructor;      // Of a native type: what calling it does.

  std::string type_name() const override { return "type"; }
  MaybeValue attribute(Interpreter& in, const std::string& name) override;
  bool set_attribute(Interpreter& in, const std::string& name, const Value& value) override;
  bool is_callable() const override { return true; }
  MaybeValue call(Interpreter& in, const Arguments& arguments) override;
  MaybeValue item(Interpreter& in, const Value& index) override;
  std::optional<int64_t> length(Interpreter& in) override;
  MaybeValue binary(Interpreter& in, ast::BinaryOp op, const Value& other, bool reflected) override;
  bool truth(Interpreter& in) override;
  MaybeValue iterate(Interpreter& in) override;
  std::string repr(Interpreter& in) override;
  void drop_references() override;

 private:
  void linearize(Interpreter& in);

  std::string name_;
  bool is_native_;
  Values bases_;
  std::vector<Class*> lineage_;
};

// Every hook goes to the class's special method, or else to the builtin value inside.
class Instance final : public Object {
 public:
  explicit Instance(std::shared_ptr<Class> type, MaybeValue inner = {})
      : type_(std::move(type)), inner_(std::move(inner)) {}
  Class& type() const { return *type_; }
  // What `object.__setattr__` does.
  void store(Interpreter& in, const std::string& name, const Value& value);
  // Calls a method of the class, if there is one.
  MaybeValue call_special(Interpreter& in, std::string_view name, Values arguments = {});

  Namespace fields;

  std::string type_name() const override { return type_->name(); }
  MaybeValue attribute(Interpreter& in, const std::string& name) override;
  bool set_attribute(Interpreter& in, const std::string& name, const Value& value) override;
  bool is_callable() const override;
  MaybeValue call(Interpreter& in, const Arguments& arguments) override;
  MaybeValue item(Interpreter& in, const Value& index) override;
  bool set_item(Interpreter& in, const Value& index, const Value& value) override;
  bool delete_item(Interpreter& in, const Value& index) override;
  std::optional<int64_t> length(Interpreter& in) override;
  std::optional<bool> contains(Interpreter& in, const Value& needle) override;
  MaybeValue unary(Interpreter& in, ast::UnaryOp op) override;
  MaybeValue binary(Interpreter& in, ast::BinaryOp op, const Value& other, bool reflected) override;
  MaybeValue in_place(Interpreter& in, ast::BinaryOp op, const Value& other) override;
  MaybeValue compare(Interpreter& in, ast::CompareOp op, const Value& other) override;
  bool equals(Interpreter& in, const Value& other) override;
  size_t hash(Interpreter& in) override;
  bool truth(Interpreter& in) override;
  MaybeValue index(Interpreter& in) override;
  MaybeValue iterate(Interpreter& in) override;
  bool is_iterator() const override;
  MaybeValue next(Interpreter& in) override;
  MaybeValue enter(Interpreter& in) override;
  bool exit(Interpreter& in, const Value& exception) override;
  std::string repr(Interpreter& in) override;
  std::string str(Interpreter& in) override;
  MaybeValue builtin(Interpreter& in, std::string_view name, const Values& arguments) override;
  const Value* underlying() const override { return inner_ ? &*inner_ : nullptr; }
  void drop_references() override { fields.clear(); }

 private:
  // Likewise, but NotImplemented counts as no method.
  MaybeValue call_operator(Interpreter& in, const std::string& name, const Value& other);

  Object* inner_object() const { return inner_ ? inner_->object() : nullptr; }

  std::shared_ptr<Class> type_;
  MaybeValue inner_;
};

// A class's member as seen through `instance`, or through the class itself if that is null: a
// function becomes a method, and a descriptor is asked.
Value bind_member(Interpreter& in, const Value& member, const Value* instance, Class& type);

// Class::find, then the methods of builtin types that are written in Python.
MaybeValue find_member(Interpreter& in, const Class& type, const std::string& name,
                       const Class* after = nullptr);

// What `super(type, receiver)` gives.
Value make_super(Interpreter& in, const Value& type, const Value& receiver);

}  // namespace tirc::eval
