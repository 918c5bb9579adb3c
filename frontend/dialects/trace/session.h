// What every dialect shares while one file is evaluated for one target.
#pragma once

#include <map>
#include <set>

#include "frontend/eval/function.h"
#include "frontend/eval/interpreter.h"
#include "ir/stmt.h"
#include "ir/target.h"

namespace tirc::trace {

using eval::Arguments;
using eval::Bound;
using eval::Interpreter;
using eval::MaybeValue;
using eval::Value;
using eval::Values;

class Builder;
class Paths;

// Rises with every event of a trace. A block is known by the moment that it opened.
using Moment = int64_t;

// A point between two statements of a block.
struct Place {
  Moment block = 0;
  size_t position = 0;
  bool operator==(const Place&) const = default;
};

class Session final : public Interpreter {
 public:
  Session(eval::Options options, Target device, Diagnostics& diagnostics);
  // Dialects' objects only ever meet an interpreter that is a session.
  static Session& of(Interpreter& in) { return static_cast<Session&>(in); }

  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) const {
    fail(fmt::format(format, std::forward<Args>(args)...));
  }
  // Reports at location() and carries on. What is said while a function is traced stays with that
  // function, and is heard only if it is the one compiled.
  void report(Severity severity, std::string message, std::vector<Note> notes = {});
  Diagnostics& diagnostics() const { return diagnostics_; }

  // Each refuses `what` where no function is being traced, or no kernel is open.
  Builder& builder(std::string_view what = "this") const;
  Builder& kernel_builder(std::string_view what) const;

  // An extent that the caller of the compiled function supplies.
  ir::Var make_size(std::string name, ir::Type type);
  bool is_size(const ir::Expr& expr) const;

  Value on_each_path(FunctionRef<Value()> operation) override;
  bool is_on_a_path() const override;

  const Target target;
  bool has_told_sm_count = false;
  Builder* tracing = nullptr;
  Paths* paths = nullptr;
  Moment clock = 0;
  // What factories have asserted of dynamic sizes. A function with those sizes checks it first.
  ir::Stmts preconditions;

 private:
  Diagnostics& diagnostics_;
  std::set<uint64_t> sizes_;
};

// The names that a dialect offers, of which several modules may show the same.
class Vocabulary {
 public:
  using Body = std::function<Value(Session&, const Bound&)>;

  // As eval::native. The function goes by the last part of the signature's name.
  void def(const std::string& signature, Body body);
  void set(const std::string& name, Value value) { values_[name] = std::move(value); }
  void alias(const std::string& name, const std::string& existing);
  // Names, separated by spaces, that come from another module, which is read on first use.
  void borrow(const std::string& path, std::string_view names);
  // Names, separated by spaces, that can be mentioned but are refused where they are used, with
  // advice on what to write instead.
  void lack(std::string_view prefix, std::string_view names, std::string_view advice = "");

  // Gives `module` these names; it answers any other with the nearest of them.
  void install(eval::Module& module) const;

 private:
  std::map<std::string, Value> values_;
  std::map<std::string, std::string> borrowed_;
};

// For a decorator that is used bare or with arguments: decorates `function`, or if that is None
// gives what will.
Value decorator(Session& session, const Value& function,
                const std::function<Value(Session&, const Value&)>& decorate);

// The items of a list or a tuple, or else the value alone.
inline Values items_of(const Value& value) {
  return value.as_sequence() ? *value.as_sequence() : Values{value};
}

// Stands for a feature that tirc lacks, and refuses any use.
Value unsupported(std::string what, std::string advice = "");

// "; did you mean `x`?" for the candidate nearest to `name`, or nothing if none is near.
std::string suggestion(std::string_view name, const std::vector<std::string>& candidates);
// The words of a text, between commas and spaces.
std::vector<std::string> split_names(std::string_view text);
std::string join(const std::vector<std::string>& items, std::string_view separator = ", ");

}  // namespace tirc::trace
