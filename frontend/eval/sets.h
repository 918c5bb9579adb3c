// `set` and `frozenset`. Each operation adds and removes items in the order in which CPython does,
// since that decides the order of the result.
#pragma once

#include <memory>

#include "frontend/eval/objects.h"
#include "frontend/eval/set_order.h"

namespace tirc::eval {

class Frame;
class Module;

class Set final : public Table {
 public:
  explicit Set(bool frozen = false) : frozen_(frozen) {}

  void add(Interpreter& in, const Value& item);
  bool discard(Interpreter& in, const Value& item);
  Value pop(Interpreter& in);
  void clear(Interpreter& in);
  // The items were added in the order that a running Python gave them. That holds until a change.
  void keep_observed_order() { has_unknown_order = is_observed_ = true; }
  // In CPython's order, unless has_unknown_order.
  Values items() const;

  // These take any iterable.
  void update(Interpreter& in, const Value& other);
  void remove_all(Interpreter& in, const Value& other);
  void toggle_all(Interpreter& in, const Value& other);
  void keep_common(Interpreter& in, const Value& other);
  Value combined(Interpreter& in, ast::BinaryOp op, const Value& other);

  void assign(Interpreter& in, const std::vector<std::pair<Value, Value>>& entries) override;
  std::string type_name() const override { return frozen_ ? "frozenset" : "set"; }
  MaybeValue binary(Interpreter& in, ast::BinaryOp op, const Value& other, bool reflected) override;
  MaybeValue in_place(Interpreter& in, ast::BinaryOp op, const Value& other) override;
  MaybeValue compare(Interpreter& in, ast::CompareOp op, const Value& other) override;
  bool equals(Interpreter& in, const Value& other) override;
  size_t hash(Interpreter& in) override;
  MaybeValue iterate(Interpreter& in) override;
  std::string repr(Interpreter& in) override;
  void drop_references() override;

 private:
  std::shared_ptr<Set> made_of(Interpreter& in, const Value& iterable) const;
  std::shared_ptr<Set> intersection(Interpreter& in, const Value& other);
  std::shared_ptr<Set> difference(Interpreter& in, const Value& other);
  // Gives the items of `iterable`. If their order is unknown, so is this set's from now on.
  Values take(Interpreter& in, const Value& iterable);
  bool is_within(Interpreter& in, const Set& other) const;

  bool frozen_;
  bool is_observed_ = false;
  SetOrder order_;  // Not kept up once the order is unknown.
};

// Evaluates `{a, b}`. `is_iterated` says that it stands right after the `in` of a `for`.
Value evaluate_set_display(Frame& frame, const ast::Set& node, bool is_iterated);
// Evaluates what stands there.
Value evaluate_iterable(Frame& frame, const ast::Expr& expr);

// The constructors, and the native methods that library/_methods.py builds on.
Value make_set(Interpreter& in, const Value& items, bool frozen);
void add_set_support(Module& module);

}  // namespace tirc::eval
