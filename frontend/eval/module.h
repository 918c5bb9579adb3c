// Modules: native ones, and Python files.
#pragma once

#include <functional>
#include <unordered_map>

#include "frontend/eval/function.h"
#include "frontend/eval/value.h"

namespace tirc::eval {

class TopLevel;

class Module final : public Object {
 public:
  explicit Module(std::string name);
  ~Module() override;

  const std::string& name() const { return name_; }
  const ast::Module* tree() const;  // Null for a native module.

  // The value that `name` has once the whole file has run: see top_level.h. While a top-level
  // statement of this module is running: the value at that point.
  MaybeValue find(Interpreter& in, const std::string& name);

  // find(), of the names that `from module import *` brings.
  MaybeValue exported(Interpreter& in, const std::string& name);

  // For filling a native module.
  void set(const std::string& name, Value value);
  // set() of native(), under the last part of the signature's name.
  void def(std::string signature, NativeBody body);
  // Asked for a name that was not set: for names made on demand, or taken from another module.
  std::function<MaybeValue(Interpreter&, const std::string&)> fallback;
  // The last word on `module.name` for an unknown name; it may fail with a suggestion. Without
  // it, a module of ours gives an Opaque. `from module import name` always gives one.
  std::function<Value(Interpreter&, const std::string&)> on_missing;

  std::string type_name() const override { return "module"; }
  MaybeValue attribute(Interpreter& in, const std::string& name) override;  // Submodules too.
  Value missing_attribute(Interpreter& in, const std::string& name) override;
  bool set_attribute(Interpreter& in, const std::string& name, const Value& value) override;
  std::string repr(Interpreter& in) override;
  void drop_references() override;

  // For the interpreter's own use.
  std::unique_ptr<TopLevel> top_level;  // Null for a native module.
  std::vector<std::string> folders;     // Of a user's package: where its submodules are.
  std::string package;                  // Of a module of ours: the base of relative imports.
  bool is_users = false;

 private:
  friend class Importer;

  MaybeValue find_at_top_level(Interpreter& in, const std::string& name);

  std::string name_;
  std::unordered_map<std::string, Value> members_;
};

}  // namespace tirc::eval
