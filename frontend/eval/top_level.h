// The names of a Python module, computed on demand.
//
// Time is the number of a top-level statement. Reading a name at time t runs the last statement
// before t that binds it, and then those between the two that change its object. Those statements
// read names at their own, earlier, times, so the demand always ends. A read from outside the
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

class TopLevel {
 public:
  TopLevel(Interpreter& in, Module& module, ast::Module tree);

  const ast::Module& tree() const { return tree_; }

  MaybeValue find(const std::string& name);
  // An Opaque if `name` may come from the `import *` of an unknown package.
  MaybeValue foreign_star_name(const std::string& name) const;

  // These take effect at the present time. No value unbinds the name.
  void set(const std::string& name, MaybeValue value);
  void set_later(const std::string& name, std::function<Value()> compute);
  void add_star(const Value& module);

  void drop_references();

 private:
  struct Statement {
    NameUses uses;  // With what the module's functions that it mentions read, bind and change.
    bool has_run = false;
    std::exception_ptr error;
    Values stars;
  };

  struct Version {
    MaybeValue value;
    std::function<Value()> compute;
    size_t settled = 0;  // The changes before this time have been made.
  };

  struct Variable {
    std::map<size_t, Version> versions;  // By the time of binding.
    std::vector<size_t> binders;
    std::vector<size_t> readers;
    size_t readers_run = 0;  // How many of the first readers are known to have run.
    std::vector<std::string> aliases;
    std::vector<std::pair<size_t, const Change*>> changes;
    std::set<const ast::FunctionDef*> functions;
    bool is_imported = false;
  };

  class Moment;

  void analyze();
  const Effects& effects_of(const ast::FunctionDef& function);
  std::vector<const ast::FunctionDef*> functions_reached(Names names, Names Effects::* link);
  void add_effects_of_calls(NameUses& uses);
  bool changes_own_module(const Value& callee);
  void run_outward_statements();

  void run(size_t time);
  void run_dependencies_first(size_t time);
  MaybeValue find_in_stars(const std::string& name, size_t time);
  MaybeValue read(const std::string& name, size_t time);
  void settle(const std::string& name, Version& version);
  bool takes_effect(const Change& change, size_t time, const Value* on);
  bool has_unrun_reader(const std::string& name, size_t time);
  void preserve_readers(const std::string& name, size_t time);

  Interpreter& in_;
  Module& module_;
  ast::Module tree_;
  std::vector<Statement> statements_;
  std::unordered_map<std::string, Variable> variables_;
  std::unordered_map<const ast::FunctionDef*, Effects> effects_;
  std::vector<size_t> star_imports_;
  size_t now_;
  int depth_ = 0;
  bool has_started_ = false;
};

}  // namespace tirc::eval
