#include "frontend/dialects/tilelang/factory.h"

#include <algorithm>

#include "frontend/dialects/tilelang/options.h"
#include "frontend/eval/objects.h"

namespace tirc::tilelang {
namespace {

using eval::NamedValues;

constexpr int kLongestChain = 16;

MaybeValue find_named(const NamedValues& values, const std::string& name) {
  for (const auto& [key, value] : values)
    if (key == name) return value;
  return std::nullopt;
}

bool is_callable(const Value& value) {
  return value.object() && value.object()->is_callable() && !value.as<eval::Opaque>();
}

// The function whose parameters a wrapper passes on, or null.
eval::Function* signature_of(Session& session, Value callable) {
  for (int depth = 0; depth < kLongestChain; ++depth)
    if (const MaybeValue inner = session.find_attribute(callable, "__wrapped__")) callable = *inner;
  return callable.as<eval::Function>();
}

// An autotuner's configurations. A function that makes them gets `leading`, the values of the first
// parameters, as far as it takes them.
Value configurations(Session& session, Value configs, Values leading) {
  if (is_callable(configs)) {
    if (const eval::Function* maker = signature_of(session, configs)) {
      const auto& parameters = maker->parameters();
      const size_t taken = std::ranges::count_if(parameters, &ast::Parameter::takes_position);
      if (taken == parameters.size() || parameters[taken].kind != ast::ParameterKind::VarPositional)
        leading.resize(std::min(leading.size(), taken));
    }
    configs = session.call(configs, {leading});
  }
  return configs;
}

NamedValues configuration_at(Session& session, const Value& configs, const Values& leading,
                             size_t index = 0) {
  const auto items = session.iterate(configurations(session, configs, leading));
  MaybeValue item = session.next(items);
  for (; item && index > 0; --index) item = session.next(items);
  if (!item) return {};
  if (!item->as<eval::Dict>()) session.wrong_type(*item, "a configuration", "a dict");
  NamedValues values;
  for (const auto& [name, value] : item->as<eval::Dict>()->entries())
    values.emplace_back(session.to_str(name, "a key of a configuration"), value);
  return values;
}

struct Recipe {
  Value callee;
  CompileOptions options;
  Value configs;  // None unless it is tuned.
};

// Finds the compile-time values of one call of a factory.
class Supply {
 public:
  Supply(Session& session, Bindings& bindings, const eval::Function& function,
         const Arguments& given)
      : session_(session), bindings_(bindings), function_(function), values_(given.keywords) {
    const auto& parameters = function.parameters();
    for (size_t index = 0; index < std::min(given.positional.size(), parameters.size()); ++index) {
      if (!parameters[index].takes_position()) break;
      values_.emplace_back(parameters[index].name, given.positional[index]);
    }
  }

  MaybeValue find(const std::string& name) const { return find_named(values_, name); }

  void take_binding(const std::string& name) {
    if (find(name)) return;
    if (const MaybeValue value = bindings_.find(name)) values_.emplace_back(name, *value);
  }

  // Where the program itself makes the call, its defaults win over bindings.
  void take_parameter(size_t index, bool prefer_binding) {
    const std::string& name = function_.parameters()[index].name;
    const MaybeValue& fallback = function_.defaults[index];
    if (prefer_binding || !fallback) take_binding(name);
    if (!fallback || find(name)) return;
    (fallback->is_none() ? placeholders_ : defaulted_).push_back(name);
    if (!fallback->is_none()) values_.emplace_back(name, *fallback);
  }

  // `names` may also come from one of `configs`.
  void require(const Names& names, const Value& configs, const Names& needed_later = {}) {
    if (bindings_.on_autotune && !configs.is_none())
      bindings_.on_autotune(configurations(session_, configs, leading_values()));
    if (!configs.is_none() && !bindings_.autotuned) {
      bindings_.autotuned = "";
      is_first_tuned_ = true;
      if (const std::optional<size_t> index = bindings_.configuration)
        chosen_ = configuration_at(session_, configs, leading_values(), *index);
    }
    take_chosen(names);
    if (!missing(names).empty() && !configs.is_none()) take_configuration(names, configs);
    for (const std::string& name : missing(placeholders_)) values_.emplace_back(name, Value());
    Names unbound = missing(names);
    if (unbound.empty()) return;
    for (const std::string& name : needed_later)
      if (!bindings_.has(name) && std::find(names.begin(), names.end(), name) == names.end())
        unbound.push_back(name);
    bindings_.refuse_unbound(unbound, function_.location());
  }

 private:
  Names missing(Names names) const {
    std::erase_if(names, [&](const std::string& name) { return find(name).has_value(); });
    return names;
  }

  Values leading_values() const {
    Values leading;
    for (const ast::Parameter& parameter : function_.parameters()) {
      if (!find(parameter.name)) break;
      leading.push_back(find(parameter.name).value());
    }
    return leading;
  }

  void take_tuned(const std::string& name, const Value& value) {
    values_.emplace_back(name, value);
    if (!is_first_tuned_ || !bindings_.autotuned) return;
    std::string& text = *bindings_.autotuned;
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, session_.repr(value));
  }

  // It replaces defaults, but not what the caller or a binding gave.
  void take_chosen(const Names& names) {
    for (const auto& [name, value] : chosen_) {
      if (std::erase(defaulted_, name) > 0)
        std::erase_if(values_, [&](const auto& each) { return each.first == name; });
      if (std::ranges::count(names, name) > 0 && !find(name)) take_tuned(name, value);
    }
  }

  void take_configuration(const Names& names, const Value& configs) {
    const Interpreter::At at(session_, function_.location());
    NamedValues first;
    try {
      first = configuration_at(session_, configs, leading_values());
    } catch (const CompileError& error) {
      return session_.report(Severity::Warning, "the autotuning configurations give no defaults",
                             {{error.diagnostic.location, error.diagnostic.message}});
    }
    Names taken;
    for (const std::string& name : missing(names)) {
      const MaybeValue value = find_named(first, name);
      if (!value) continue;
      take_tuned(name, *value);
      taken.push_back(name + "=" + session_.repr(*value));
    }
    if (!taken.empty())
      session_.report(Severity::Remark, "using the first autotuning configuration: " + join(taken));
  }

  Session& session_;
  Bindings& bindings_;
  const eval::Function& function_;
  NamedValues values_;
  Names placeholders_;  // Their default is None, which yields to a configuration.
  Names defaulted_;
  bool is_first_tuned_ = false;
  NamedValues chosen_;
};

class Factory final : public eval::Object {
 public:
  Factory(Bindings& bindings, Recipe how) : recipe(std::move(how)), bindings_(bindings) {}

  const Recipe recipe;

  std::string type_name() const override { return "kernel factory"; }
  bool is_callable() const override { return true; }
  MaybeValue call(Interpreter& in, const Arguments& arguments) override {
    return build(Session::of(in), arguments, !recipe.configs.is_none());
  }
  MaybeValue attribute(Interpreter&, const std::string& name) override {
    if (name == "compile" || name == "get_tir") return self();
    return name == "__wrapped__" ? MaybeValue(recipe.callee) : std::nullopt;
  }

  Value build(Session& session, const Arguments& given, bool prefer_bindings);

 private:
  Value trace(Session& session, eval::Function& function, const Arguments& given,
              bool prefer_bindings);
  Value run(Session& session, const eval::Function& function, Arguments given,
            bool prefer_bindings);

  Bindings& bindings_;
};

Recipe recipe_of(const Value& callee) {
  return callee.as<Factory>() ? callee.as<Factory>()->recipe : Recipe{callee};
}

// The options go to a kernel at once, and wait in a factory for the kernel that it will make.
Value with_options(Bindings& bindings, const Value& value, const CompileOptions& options) {
  if (const auto* kernel = value.as<PrimFunc>()) {
    auto changed = eval::make<PrimFunc>();
    changed->function = kernel->function;
    changed->messages = kernel->messages;
    if (changed->function) options.apply_to(*changed->function);
    return changed;
  }
  if (!is_callable(value)) return value;
  Recipe recipe = recipe_of(value);
  recipe.options.include(options);
  return eval::make<Factory>(bindings, std::move(recipe));
}

Value Factory::build(Session& session, const Arguments& given, bool prefer_bindings) {
  session.postpone_if_possible();
  eval::Function* function = signature_of(session, recipe.callee);
  Value result;
  if (!function)
    result = session.call(recipe.callee, given);
  else if (recipe.callee.as<eval::Function>() == function && function->definition() &&
           is_eager(*function->definition()))
    result = trace(session, *function, given, prefer_bindings);
  else
    result = run(session, *function, given, prefer_bindings);
  return with_options(bindings_, result, recipe.options);
}

// `known` holds the names that an eager function has asked T.const for.
void check_all_taken(Session& session, const eval::Function& function, const Arguments& given,
                     Names known) {
  const auto most = std::ranges::count_if(function.parameters(), &ast::Parameter::takes_position);
  if (std::ssize(given.positional) > most)
    session.refuse("`{}` takes at most {} positional arguments, not {}", function.name(), most,
                   given.positional.size());
  for (const ast::Parameter& parameter : function.parameters()) known.push_back(parameter.name);
  for (const auto& [name, value] : given.keywords)
    if (std::ranges::find(known, name) == known.end())
      session.report(Severity::Warning,
                     fmt::format("`{}` is not used: `{}` has no such parameter or T.const{}", name,
                                 function.name(), suggestion(name, known)));
}

Value Factory::trace(Session& session, eval::Function& function, const Arguments& given,
                     bool prefer_bindings) {
  Supply supply(session, bindings_, function, given);
  Names names;
  NamedValues compile_time;
  for (size_t index = 0; index < function.parameters().size(); ++index) {
    const ast::Parameter& parameter = function.parameters()[index];
    if (parameter.is_variadic()) continue;
    if (!is_run_time(*function.definition(), parameter)) {
      supply.take_parameter(index, prefer_bindings);
      names.push_back(parameter.name);
      continue;
    }
    // An optional tensor is left out by binding it to None.
    const bool is_passed = supply.find(parameter.name).has_value();
    supply.take_binding(parameter.name);
    const MaybeValue value = supply.find(parameter.name);
    if (!is_passed && value && !value->is_none())
      throw CompileError(parameter.location,
                         fmt::format("`{}` is an argument of the compiled function, so -D cannot "
                                     "give it a value",
                                     parameter.name));
    if (value && value->is_none()) compile_time.emplace_back(parameter.name, Value());
  }
  Names wanted = names;
  for (const std::string& name : const_names(*function.definition())) {
    supply.take_binding(name);
    if (std::find(names.begin(), names.end(), name) == names.end()) wanted.push_back(name);
  }
  supply.require(wanted, recipe.configs);

  for (const std::string& name : names) compile_time.emplace_back(name, supply.find(name).value());

  const auto kernel = trace_function(session, function, compile_time, [&](const Names& constants) {
    for (const std::string& name : constants) supply.take_binding(name);
    supply.require(constants, recipe.configs);
    wanted.insert(wanted.end(), constants.begin(), constants.end());
    Values values;
    for (const std::string& name : constants) values.push_back(*supply.find(name));
    return values;
  });
  if (kernel->function) check_all_taken(session, function, given, wanted);
  return kernel;
}

Value Factory::run(Session& session, const eval::Function& function, Arguments given,
                   bool prefer_bindings) {
  Supply supply(session, bindings_, function, given);
  std::vector<const ast::Parameter*> open;
  Names names;
  const ast::FunctionDef* definition = function.definition();
  // Then a wrapper stands around it, which is left to pass its arguments on to tilelang.jit.
  const bool eager = definition && is_eager(*definition);
  for (size_t index = 0; index < function.parameters().size(); ++index) {
    const ast::Parameter& parameter = function.parameters()[index];
    if (parameter.is_variadic() || supply.find(parameter.name)) continue;
    if (eager && is_run_time(*definition, parameter)) continue;
    supply.take_parameter(index, prefer_bindings);
    open.push_back(&parameter);
    names.push_back(parameter.name);
  }
  const Names needed_later = definition ? names_needed_later(*definition) : Names();
  supply.require(names, recipe.configs, needed_later);
  for (const ast::Parameter* parameter : open) {
    if (parameter->kind == ast::ParameterKind::PositionalOnly)
      given.positional.push_back(supply.find(parameter->name).value());
    else
      given.keywords.emplace_back(parameter->name, supply.find(parameter->name).value());
  }
  const auto& parameters = function.parameters();
  if (prefer_bindings && !parameters.empty() &&
      parameters.back().kind == ast::ParameterKind::VarKeyword)
    for (const std::string& name : bindings_.unused_names())
      if (!supply.find(name) && std::ranges::count(needed_later, name) == 0)
        given.keywords.emplace_back(name, bindings_.find(name).value());
  return session.call(recipe.callee, given);
}

// A factory may return its kernel together with facts about it.
Value only_kernel_among(const Value& result) {
  Values kernels = items_of(result);
  std::erase_if(kernels,
                [](const Value& item) { return !item.as<PrimFunc>() && !item.as<Factory>(); });
  return kernels.size() == 1 ? kernels[0] : result;
}

CompileOptions read_options(Session& session, const Bound& args) {
  if (const std::string* target = args["target"].as_str())
    if (*target != "auto" && !target->starts_with("cu") && !target->starts_with("nv"))
      session.refuse("tirc compiles for NVIDIA GPUs, not for target=\"{}\"", *target);
  CompileOptions options;
  options.read_pass_configs(session, args["pass_configs"]);
  options.read_flags(session, args["compile_flags"]);
  return options;
}

}  // namespace

std::shared_ptr<PrimFunc> resolve_entry(Session& session, Bindings& bindings, Value entry,
                                        const std::string& name,
                                        const std::function<MaybeValue()>& made_on_the_way) {
  for (int level = 0; level < kLongestChain; ++level) {
    if (level > 0 && made_on_the_way && !is_callable(entry) && entry.type_name() != "IRModule")
      entry = made_on_the_way().value_or(entry);
    if (level > 0) entry = only_kernel_among(entry);
    // TVMScript's functions and modules.
    if (const Recipe recipe = recipe_of(entry); !recipe.callee.as<eval::Opaque>())
      if (const MaybeValue script = session.find_attribute(recipe.callee, "__prim_func__"))
        entry = with_options(bindings, *script, recipe.options);
    if (auto* kernel = entry.as<PrimFunc>())
      return std::static_pointer_cast<PrimFunc>(kernel->shared_from_this());
    if (!is_callable(entry))
      session.wrong_type(entry, fmt::format("{}`{}`", level ? "the result of " : "", name),
                         "a kernel, or a function that leads to one");
    const Location nowhere;  // No line of the user's makes this call.
    const Interpreter::At at(session, nowhere);
    entry = eval::make<Factory>(bindings, recipe_of(entry))->build(session, {}, true);
  }
  session.refuse("`{}` keeps returning functions, and never a kernel", name);
}

Names tuned_names(Session& session, const Value& entry) {
  const Value configs = recipe_of(entry).configs;
  Names names;
  if (!configs.is_none())
    for (const auto& setting : configuration_at(session, configs, {}))
      names.push_back(setting.first);
  return names;
}

void define_decorators(Bindings& bindings, Vocabulary& words) {
  constexpr std::string_view kParameters =
      "func=None, out_idx=None, execution_backend=None, target=None, target_host=None, "
      "verbose=None, pass_configs=None, compile_flags=None, debug_root_path=None";
  for (const char* name : {"jit", "lazy_jit", "compile"})
    words.def(fmt::format("tilelang.{}({})", name, kParameters),
              [&bindings](Session& session, const Bound& args) {
                return decorator(session, args[0],
                                 [&bindings, options = read_options(session, args)](
                                     Session&, const Value& function) {
                                   return with_options(bindings, function, options);
                                 });
              });
  words.def("tilelang.autotune(func=None, *, configs, **measuring)",
            [&bindings](Session& session, const Bound& args) {
              return decorator(
                  session, args[0],
                  [&bindings, configs = args["configs"]](Session&, const Value& function) -> Value {
                    Recipe recipe = recipe_of(function);
                    recipe.configs = configs;
                    return eval::make<Factory>(bindings, std::move(recipe));
                  });
            });
}

}  // namespace tirc::tilelang
