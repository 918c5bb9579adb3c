// Python's builtin strings, containers and iterators, and the stand-in for foreign packages.
#pragma once

#include <functional>
#include <unordered_map>

#include "frontend/eval/value.h"
#include "ir/diagnostic.h"

namespace tirc::eval {

// Text is cheaper than items: this many bytes cost one step.
inline constexpr int64_t kBytesPerStep = 32;

class Str final : public Object {
 public:
  explicit Str(std::string utf8);
  const std::string& text() const { return text_; }
  int64_t characters() const { return characters_; }
  // The byte at which character `position` starts; the size, from the end on.
  size_t offset_of(int64_t position) const;
  // The position of the first `part` among the characters from `start` to `stop`, or -1.
  int64_t find(Interpreter& in, const std::string& part, int64_t start, int64_t stop) const;

  std::string type_name() const override { return "str"; }
  MaybeValue item(Interpreter& in, const Value& index) override;
  std::optional<int64_t> length(Interpreter& in) override;
  std::optional<bool> contains(Interpreter& in, const Value& needle) override;
  MaybeValue binary(Interpreter& in, ast::BinaryOp op, const Value& other, bool reflected) override;
  MaybeValue compare(Interpreter& in, ast::CompareOp op, const Value& other) override;
  bool equals(Interpreter& in, const Value& other) override;
  size_t hash(Interpreter& in) override;
  MaybeValue iterate(Interpreter& in) override;
  std::string repr(Interpreter& in) override;
  std::string str(Interpreter& in) override;

  bool is_literal = false;

 private:
  std::string text_;
  int64_t characters_;
};

// What tuples and lists share.
class Sequence : public Object {
 public:
  explicit Sequence(Values initial) : items(std::move(initial)) {}

  MaybeValue item(Interpreter& in, const Value& index) override;
  std::optional<int64_t> length(Interpreter& in) override;
  MaybeValue binary(Interpreter& in, ast::BinaryOp op, const Value& other, bool reflected) override;
  MaybeValue compare(Interpreter& in, ast::CompareOp op, const Value& other) override;
  bool equals(Interpreter& in, const Value& other) override;
  MaybeValue iterate(Interpreter& in) override;
  std::string repr(Interpreter& in) override;

  Values items;

 private:
  bool is_tuple() const;
  const Sequence* same_kind(const Value& other) const;
  Value with_items(Values other_items) const;
};

class Tuple final : public Sequence {
 public:
  using Sequence::Sequence;
  std::string type_name() const override { return "tuple"; }
  size_t hash(Interpreter& in) override;
};

class List final : public Sequence {
 public:
  using Sequence::Sequence;
  std::string type_name() const override { return "list"; }
  bool set_item(Interpreter& in, const Value& index, const Value& value) override;
  bool delete_item(Interpreter& in, const Value& index) override;
  MaybeValue in_place(Interpreter& in, ast::BinaryOp op, const Value& other) override;
  size_t hash(Interpreter& in) override;
  void drop_references() override { items.clear(); }
};

// What dicts and sets share: a hash table that keeps the order of insertion.
class Table : public Object {
 public:
  // Code that did not run may have added keys: those whose values are in doubt, or, if there are
  // `exempt` places, any. Asking for one of them elsewhere, or for all keys, gets the error.
  struct KeyDoubt {
    Diagnostic error;
    std::vector<Location> exempt;
  };
  std::shared_ptr<const KeyDoubt> key_doubt;
  bool has_unknown_order = false;  // See unordered.h.

  MaybeValue find(Interpreter& in, const Value& key) const;
  void set(Interpreter& in, const Value& key, const Value& value = {});
  bool erase(Interpreter& in, const Value& key);
  // Replaces all entries with these, whose keys are known to differ.
  virtual void assign(Interpreter& in, const std::vector<std::pair<Value, Value>>& entries);
  size_t size() const { return positions_.size(); }
  std::vector<std::pair<Value, Value>> entries() const;

  std::optional<int64_t> length(Interpreter& in) override;
  std::optional<bool> contains(Interpreter& in, const Value& needle) override;
  size_t hash(Interpreter& in) override;
  MaybeValue iterate(Interpreter& in) override;
  void drop_references() override;

 private:
  [[noreturn]] void refuse_keys() const;
  std::optional<size_t> locate(Interpreter& in, const Value& key, size_t hash,
                               bool is_for_storing = false) const;

  std::vector<std::optional<std::pair<Value, Value>>> slots_;  // Empty once erased.
  std::unordered_multimap<size_t, size_t> positions_;          // From a hash to its slots.
  bool has_runtime_keys_ = false;
};

class Dict final : public Table {
 public:
  void update(Interpreter& in, const Value& mapping_or_pairs);

  std::string type_name() const override { return "dict"; }
  MaybeValue item(Interpreter& in, const Value& index) override;
  bool set_item(Interpreter& in, const Value& index, const Value& value) override;
  bool delete_item(Interpreter& in, const Value& index) override;
  MaybeValue binary(Interpreter& in, ast::BinaryOp op, const Value& other, bool reflected) override;
  MaybeValue in_place(Interpreter& in, ast::BinaryOp op, const Value& other) override;
  bool equals(Interpreter& in, const Value& other) override;
  std::string repr(Interpreter& in) override;
};

// Of constants only: range() of anything else goes to Object::builtin.
class Range final : public Object {
 public:
  Range(int64_t first, int64_t end, int64_t stride) : start(first), stop(end), step(stride) {}

  std::string type_name() const override { return "range"; }
  MaybeValue attribute(Interpreter& in, const std::string& name) override;
  MaybeValue item(Interpreter& in, const Value& index) override;
  std::optional<int64_t> length(Interpreter& in) override;
  std::optional<bool> contains(Interpreter& in, const Value& needle) override;
  bool equals(Interpreter& in, const Value& other) override;
  size_t hash(Interpreter& in) override;
  MaybeValue iterate(Interpreter& in) override;
  std::string repr(Interpreter& in) override;

  const int64_t start;
  const int64_t stop;
  const int64_t step;
};

// Its parts are any values; one that was left out is None.
class Slice final : public Object {
 public:
  Slice(Value first, Value end, Value stride)
      : start(std::move(first)), stop(std::move(end)), step(std::move(stride)) {}

  // The positions that it picks from `size` items.
  struct Positions {
    int64_t start;
    int64_t stop;
    int64_t step;
    int64_t count;
  };
  Positions within(Interpreter& in, int64_t size) const;

  std::string type_name() const override { return "slice"; }
  MaybeValue attribute(Interpreter& in, const std::string& name) override;
  bool equals(Interpreter& in, const Value& other) override;
  std::string repr(Interpreter& in) override;

  const Value start;
  const Value stop;
  const Value step;
};

// `...` and NotImplemented: see Interpreter::ellipsis.
class Singleton final : public Object {
 public:
  Singleton(std::string name, std::string type) : name_(std::move(name)), type_(std::move(type)) {}
  std::string type_name() const override { return type_; }
  std::string repr(Interpreter& in) override;

 private:
  std::string name_;
  std::string type_;
};

// Whether `value` is a run-time value, or a tuple with one somewhere in it.
bool holds_runtime_value(const Value& value);

// The position that `index` means among `size` items. Raises IndexError, naming `what`.
int64_t checked_position(Interpreter& in, const Value& index, int64_t size, std::string_view what);

// `next` returns nothing at the end.
Value make_iterator(std::function<MaybeValue(Interpreter&)> next);
Value iterator_over(Values items);

// Something that tirc cannot know: an unknown import, and whatever is computed from one.
// Attributes, calls, subscripts and operators give another Opaque. Asking for its truth, number or
// items is an error that names the import.
class Opaque final : public Object {
 public:
  // `origin` is the dotted name that was not found, and `location` the line that asked for it.
  Opaque(std::string origin, Location location);
  const std::string& origin() const { return origin_; }
  const std::string& path() const { return path_; }  // "numpy.random.rand(...)"
  [[noreturn]] void refuse(Interpreter& in) const;
  // Refuses `value` if it is an Opaque, or in doubt.
  static void check_known(Interpreter& in, const Value& value);

  std::string type_name() const override { return path_; }
  MaybeValue attribute(Interpreter& in, const std::string& name) override;
  bool set_attribute(Interpreter& in, const std::string& name, const Value& value) override;
  bool is_callable() const override { return true; }
  MaybeValue call(Interpreter& in, const Arguments& arguments) override;
  MaybeValue item(Interpreter& in, const Value& index) override;
  bool set_item(Interpreter& in, const Value& index, const Value& value) override;
  MaybeValue unary(Interpreter& in, ast::UnaryOp op) override;
  MaybeValue binary(Interpreter& in, ast::BinaryOp op, const Value& other, bool reflected) override;
  MaybeValue compare(Interpreter& in, ast::CompareOp op, const Value& other) override;
  bool truth(Interpreter& in) override;
  MaybeValue enter(Interpreter& in) override;
  std::string repr(Interpreter& in) override;
  MaybeValue builtin(Interpreter& in, std::string_view name, const Values& arguments) override;

 private:
  Value derive(const std::string& suffix) const;

  std::string origin_;
  std::string path_;
  Location location_;
};

}  // namespace tirc::eval
