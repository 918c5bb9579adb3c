#include "frontend/dialects/trace/bindings.h"

#include "frontend/dialects/trace/scalar.h"
#include "frontend/eval/module.h"

namespace tirc::trace {

Bindings::Bindings(Session& session, const frontend::Request& request)
    : configuration(request.configuration), session_(session) {
  // A later one wins.
  for (const frontend::Binding& binding : request.config) items_[binding.name] = {binding, false};
  for (const frontend::Binding& binding : request.defines) items_[binding.name] = {binding, true};
}

void Bindings::set_scope(eval::Module& module, eval::NamedValues fallbacks) {
  scope_ = &module;
  fallbacks_ = std::move(fallbacks);
  // A script may give a kernel's globals their values only where it runs as the main program, or
  // take them from a package that tirc does not have.
  module.fallback = [this](Interpreter& in, const std::string& name) -> MaybeValue {
    return has(name) && !in.find_builtin(name) ? find_for_variable(name) : std::nullopt;
  };
  // A variable of any other function or module may mean something else by a parameter's name.
  session_.replace_unknown = [this](const std::string& name) -> MaybeValue {
    return has(name) && !items_.at(name).is_parameter ? find_for_variable(name) : std::nullopt;
  };
}

MaybeValue Bindings::find_for_variable(const std::string& name) {
  if (evaluating_.contains(name)) return std::nullopt;
  session_.postpone_if_possible();  // It counts as used only if the kernel depends on it.
  const bool was_parameter = items_.at(name).is_parameter;
  MaybeValue value = find(name);
  items_.at(name).is_parameter = was_parameter;
  return value;
}

std::vector<std::string> Bindings::unused_names() const {
  std::vector<std::string> names;
  for (const auto& [name, item] : items_)
    if (!item.value) names.push_back(name);
  return names;
}

Value Bindings::evaluate(const std::string& text, const std::string& origin) {
  eval::NamedValues extra;
  for (const auto& fallback : fallbacks_)
    if (text.find(fallback.first + ".") != std::string::npos &&
        !scope_->find(session_, fallback.first))
      extra.push_back(fallback);
  try {
    return session_.evaluate_text(*scope_, text, origin, extra);
  } catch (eval::PythonError& error) {
    // The shell has taken the quotes off a string.
    const Location& place = error.diagnostic.location;
    if (session_.is_error(error, "NameError") && place.file && place.file->path == origin)
      error.diagnostic.notes.push_back(
          {{}, R"(a string needs quotes that the shell leaves, as in 'dtype="float16"')"});
    throw;
  }
}

bool Bindings::has(const std::string& name) const { return items_.contains(name); }

// Two bindings that name one dynamic size mean the same one.
Value Bindings::same_size_as_before(const Value& value) const {
  const auto label = [&](const Value& candidate) {
    const auto* scalar = candidate.as<Scalar>();
    if (!scalar || !session_.is_size(scalar->expr)) return std::string();
    return ir::Var(scalar->expr).name() + ":" + scalar->expr.type().name();
  };
  for (const auto& [name, item] : items_)
    if (item.value && !label(value).empty() && label(*item.value) == label(value))
      return *item.value;
  return value;
}

MaybeValue Bindings::find(const std::string& name) {
  asked_.push_back(name);
  if (!has(name)) return std::nullopt;
  Item& item = items_.at(name);
  item.is_parameter = true;
  if (item.value) return item.value;
  const std::string origin = fmt::format("<{} {}>", item.is_define ? "-D" : "--config", name);
  evaluating_.insert(name);
  item.value = same_size_as_before(evaluate(item.binding.expression, origin));
  evaluating_.erase(name);
  return item.value;
}

void Bindings::refuse_unbound(const std::vector<std::string>& names,
                              const Location& location) const {
  std::vector<std::string> quoted, flags;
  for (const std::string& name : names) {
    quoted.push_back("`" + name + "`");
    flags.push_back("-D " + name + "=...");
  }
  std::vector<Note> notes;
  for (const auto& [name, item] : items_)
    if (const std::string hint = suggestion(name, names); !item.value && !hint.empty())
      notes.push_back({{}, fmt::format("`{}` was given and not used{}", name, hint)});
  throw CompileError(location,
                     fmt::format("{} {} no value: pass {}", join(quoted),
                                 names.size() == 1 ? "has" : "have", join(flags, " ")),
                     notes);
}

void Bindings::report_unused(const std::string& entry, const Location& location) const {
  for (const auto& [name, item] : items_) {
    if (item.value) continue;
    session_.diagnostics().report(
        {Severity::Error, location,
         fmt::format("{} {} is not used: `{}` has no such compile-time parameter or T.const{}",
                     item.is_define ? "-D" : "the configuration's", name, entry,
                     suggestion(name, asked_))});
  }
}

}  // namespace tirc::trace
