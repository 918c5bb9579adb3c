// The names of a Python module.
//
// A user's module runs from top to bottom, as in CPython, except that a statement may stop:
//
//   TILES = [64]                    runs
//   kernel = matmul(TILES[0])       is postponed: it would trace a kernel that nobody may want
//   if torch.cuda.is_available():   fails, and only who reads TILES gets its error
//       TILES.append(128)
//
// A postponed statement runs when one of its names is read, or before a later statement changes
// any object that it might see. tirc's own modules change nothing, so all of theirs are postponed.
//
// Time is the number of a top-level statement. Reading a name at time t runs the last statement
// before t that binds it, which reads names at its own, earlier, time. A read from outside the
// module's statements happens after all of them.
#pragma once

#include <exception>
#include <functional>
#include <map>
#include <unordered_map>

#include "frontend/eval/name_uses.h"
#include "frontend/eval/value.h"

namespace tirc::eval {

class Module;
class TopLevel;

// What the modules of one interpreter share while they run from top to bottom.
struct RunOrder {
  using Statements = std::vector<std::pair<TopLevel*, size_t>>;

  bool can_postpone = false;  // The statement whose turn it is has changed nothing so far.
  int open_modules = 0;
  Statements postponed;
  Statements failed;  // Having changed nothing. A circle of imports may be the only reason.
  std::map<const Object*, std::pair<Value, Value>> wrappers;  // See note_wrapper.

  // Steps that may have raised under CPython: see UnknownOutcome.
  struct Tally {
    uint64_t count = 0;
    Value last;  // An Opaque.
    Location place;
    void note(Value unknown, Location at) {
      ++count, last = std::move(unknown), place = std::move(at);
    }
  };
  Tally unknown_imports;
  Tally unknown_uses;
};

class TopLevel {
 public:
  TopLevel(Interpreter& in, Module& module, ast::Module tree);
  TopLevel(Interpreter& in, Module& module, std::shared_ptr<const ast::Module> tree);

  const ast::Module& tree() const { return tree_; }

  // Runs a user's module, unless that has begun already.
  void start();
  bool has_started() const { return has_started_; }
  MaybeValue find(const std::string& name);
  // Whether only imports of tirc's own packages bind `name`. This runs nothing.
  bool is_import_of_ours(const std::string& name) const;
  // Whether the statement that is running has bound `name`.
  bool is_bound_now(const std::string& name) const;
  // The names that are bound so far, other than modules, functions and classes.
  Names constants() const;
  // The names that are bound at the present time, or may be.
  std::vector<std::string> names() const;
  // An Opaque if `name` may come from the `import *` of an unknown package.
  MaybeValue foreign_star_name(const std::string& name) const;

  // These take effect at the present time. No value unbinds the name.
  void set(const std::string& name, MaybeValue value);
  void set_later(const std::string& name, std::function<Value()> compute);
  void add_star(const Value& module);

  void drop_references();

 private:
  struct Statement {
    NameUses uses;
    bool has_run = false;
    bool is_postponed = false;
    bool has_changed_objects = false;
    std::exception_ptr error;
    Values stars;
    Names assigned;
  };

  struct Version {
    MaybeValue value;
    std::function<Value()> compute;
  };

  struct Variable {
    std::map<size_t, Version> versions;  // By the time of binding.
    std::vector<size_t> binders;
  };

  class Moment;

  void take_turn(size_t time);
  bool try_ahead_of_demand(const std::function<void()>& action);
  void pass_over(size_t time);
  void before_change(size_t time);
  void add_binder(const std::string& name, size_t time);
  void forget(size_t time);

  void run(size_t time);
  void run_dependencies_first(size_t time);
  MaybeValue find_in_stars(const std::string& name, size_t time);
  MaybeValue read(const std::string& name, size_t time);

  Interpreter& in_;
  Module& module_;
  const std::shared_ptr<const ast::Module> owned_tree_;
  const ast::Module& tree_;
  std::vector<Statement> statements_;
  std::unordered_map<std::string, Variable> variables_;
  std::vector<size_t> star_imports_;
  size_t now_;
  int depth_ = 0;
  bool has_started_ = false;
};

}  // namespace tirc::eval
