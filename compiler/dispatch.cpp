#include "compiler/dispatch.h"

#include <algorithm>
#include <map>

#include "codegen/toolkit/files.h"
#include "ir/builder.h"
#include "ir/printer.h"
#include "ir/visitor.h"

namespace tirc::compiler {
namespace {

using namespace ir;

Substitution scalars_as(const std::vector<Parameter>& from, const std::vector<Parameter>& to) {
  Substitution scalars;
  for (size_t index = 0; index < from.size(); ++index)
    if (!from[index].tensor) scalars[from[index].scalar.id()] = to[index].scalar;
  return scalars;
}

Stmt body_for(const Function& from, const std::vector<Parameter>& to) {
  const Substitution scalars = scalars_as(from.parameters, to);
  std::map<uint64_t, Storage> storages;
  for (size_t index = 0; index < to.size(); ++index)
    if (to[index].tensor) storages[from.parameters[index].tensor->id] = to[index].tensor;
  // A temporary's shape may hold a size too.
  const Stmt body = rewrite(from.body, [&](const Stmt& stmt) {
    if (!stmt.as<Allocate>()) return stmt;
    Allocate allocate = *stmt.as<Allocate>();
    const StorageFields& old = *allocate.storage;
    Storage& fresh = storages[old.id];
    if (!fresh)
      fresh =
          make_storage(old.name, old.space, old.type, substitute(old.shape, scalars), old.location);
    allocate.storage = fresh;
    return stmt.with(allocate);
  });
  return rewrite_views(substitute(body, scalars), [&](View view) {
    if (storages.contains(view.storage->id)) view.storage = storages.at(view.storage->id);
    return view;
  });
}

Expr condition_of(const ConfigCase& each, const Function& host, const Options& options) {
  Expr condition = boolean(true);
  for (const auto& [name, most] : each.up_to) {
    const auto size = std::ranges::find(host.parameters, name, &Parameter::name);
    if (size == host.parameters.end() || size->tensor || size->scalar.type().is_float())
      throw CompileError(host.location,
                         fmt::format("the configuration '{}' has ranges of `{}`, which is not a "
                                     "dynamic size of this kernel; give the -D options that it "
                                     "was tuned with",
                                     options.config_file, name));
    condition = logical_and(condition, le(size->scalar, most));
  }
  return condition;
}

std::string describe_range(const ConfigCase& each, bool is_alone) {
  std::string text;
  for (const auto& [name, most] : each.up_to)
    text += fmt::format("{} {} <= {}", text.empty() ? ", if" : " and", name, most);
  return text.empty() && !is_alone ? ", otherwise" : text;
}

}  // namespace

std::string interface_of(const Function& host) {
  return to_string(Module{{"entry", host.parameters, seq({}), host.options}});
}

Expr rebind(const Expr& expr, const std::vector<Parameter>& from,
            const std::vector<Parameter>& to) {
  return substitute(expr, scalars_as(from, to));
}

// One after another, since the order in which variables were made shows in the output.
Stmts load_bodies(const Options& options, const std::vector<Choice>& choices, Build& build) {
  const Build blank = build;
  if (!load_source(options, choices.front(), build)) return {};
  const Function& host = build.code.module.host;
  Stmts bodies = {host.body};
  for (const Choice& choice : std::span(choices).subspan(1)) {
    Build other = blank;
    const bool is_loaded = load_source(options, choice, other);
    for (const Diagnostic& message : other.diagnostics.all()) build.diagnostics.report(message);
    for (const std::string& input : other.inputs) add_once(build.inputs, input);
    if (!is_loaded) return {};
    if (interface_of(other.code.module.host) != interface_of(host))
      throw CompileError(host.location,
                         fmt::format("{} and {} give different parameters or options, so one C "
                                     "function cannot pick between them",
                                     describe(choices.front(), build), describe(choice, other)));
    bodies.push_back(body_for(other.code.module.host, host.parameters));
  }
  return bodies;
}

bool load_cases(const Options& options, Build& build) {
  const std::vector<ConfigCase> cases = build.config.cases;
  if (options.batch_invariant && cases.size() > 1)
    toolkit::fail(
        fmt::format("the ranges of '{}' would make the order of summation depend on a size; tune "
                    "for one size, or drop --batch-invariant",
                    options.config_file));
  // Cases with the same bindings share their code.
  std::vector<Choice> choices;
  std::vector<size_t> choice_of;
  for (const ConfigCase& each : cases) {
    const auto same = std::ranges::find(choices, describe(each.bindings),
                                        [](const Choice& old) { return describe(old.bindings); });
    choice_of.push_back(same - choices.begin());
    if (same == choices.end()) choices.push_back({each.bindings});
    build.configurations.push_back(describe(each.bindings) +
                                   describe_range(each, cases.size() == 1));
  }
  const Stmts bodies = load_bodies(options, choices, build);
  if (bodies.empty()) return false;

  Function& host = build.code.module.host;
  host.body = bodies.back();
  for (size_t choice = bodies.size() - 1; choice-- > 0;) {
    // The Ifs around this one have dealt with the cases of earlier choices.
    Expr taken = boolean(false), is_open = boolean(true);
    for (size_t index = 0; index < cases.size(); ++index) {
      const Expr condition = condition_of(cases[index], host, options);
      if (choice_of[index] == choice) taken = logical_or(taken, logical_and(is_open, condition));
      if (choice_of[index] > choice) is_open = logical_and(is_open, logical_not(condition));
    }
    host.body = Stmt(If{taken, bodies[choice], host.body}, host.location);
  }
  return true;
}

}  // namespace tirc::compiler
