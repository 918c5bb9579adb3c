// The values that the command line gives to a program's compile-time names.
#pragma once

#include <map>
#include <set>

#include "frontend/dialects/trace/session.h"
#include "frontend/frontend.h"

namespace tirc::trace {

class Bindings {
 public:
  Bindings(Session& session, const frontend::Request& request);

  // Where expressions are evaluated; `fallbacks` serve for names that it lacks.
  void set_scope(eval::Module& module, eval::NamedValues fallbacks);

  Value evaluate(const std::string& text, const std::string& origin);

  bool has(const std::string& name) const;
  // Evaluates the binding, once, and counts it as used.
  MaybeValue find(const std::string& name);
  // The names that nothing has used so far.
  std::vector<std::string> unused_names() const;

  [[noreturn]] void refuse_unbound(const std::vector<std::string>& names,
                                   const Location& location) const;
  void report_unused(const std::string& entry, const Location& location) const;

  // Where set, it is shown the configurations of each autotuned function that is called.
  std::function<void(const Value& configs)> on_autotune;
  std::optional<size_t> configuration;   // See frontend::Request.
  std::optional<std::string> autotuned;  // See frontend::Result.

 private:
  struct Item {
    frontend::Binding binding;
    bool is_define;
    MaybeValue value;
    bool is_parameter = false;
  };

  MaybeValue find_for_variable(const std::string& name);
  Value same_size_as_before(const Value& value) const;

  Session& session_;
  eval::Module* scope_ = nullptr;
  eval::NamedValues fallbacks_;
  std::map<std::string, Item> items_;
  std::vector<std::string> asked_;
  std::set<std::string> evaluating_;
};

}  // namespace tirc::trace
