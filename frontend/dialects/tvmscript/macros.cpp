#include "frontend/dialects/tvmscript/macros.h"

#include <algorithm>

#include "frontend/dialects/trace/late_reads.h"
#include "frontend/dialects/tvmscript/rules.h"
#include "frontend/eval/name_uses.h"

namespace tirc::tvmscript {

bool Macro::may_assign(Interpreter& in, const std::string& name, bool is_passed) const {
  const eval::Function& function = *function_.as<eval::Function>();
  const eval::NameUses& uses = in.name_uses(function.definition()->body);
  // It may hand a parameter on to another macro.
  const auto is_changed = [&](const ast::Parameter& parameter) {
    return uses.bound.contains(parameter.name) ||
           std::ranges::any_of(uses.calls, &eval::CallUse::is_for_effect);
  };
  return (!is_hygienic_ && uses.bound.contains(name)) ||
         (is_passed &&
          std::any_of(function.parameters().begin(), function.parameters().end(), is_changed));
}

MaybeValue Macro::call(Interpreter& in, const Arguments& arguments) {
  eval::Function& function = *function_.as<eval::Function>();
  const Script& script =
      Script::of(Session::of(in), fmt::format("the macro `{}`", function.name()));
  const Values values = function.bind(in, arguments);
  eval::NamedValues locals;
  if (!is_hygienic_ && script.frame) {
    locals = script.frame->locals();
    for (const std::string& name : in.name_uses(function.definition()->body).read)
      if (const MaybeValue value = script.frame->find(name)) locals.emplace_back(name, *value);
  }
  for (size_t index = 0; index < values.size(); ++index)
    locals.emplace_back(function.parameters()[index].name, values[index]);
  ScriptRules rules(Session::of(in), generation_, function);
  return function.run(in, locals, &rules);
}

void define_macros(Generation generation, Vocabulary& words) {
  words.def("T.macro(func=None, *, hygienic=True)", [generation](Session& session,
                                                                 const Bound& args) {
    const bool is_hygienic = session.truth(args["hygienic"]);
    return decorator(session, args["func"], [=](Session& inside, const Value& function) -> Value {
      if (!function.as<eval::Function>() || !function.as<eval::Function>()->definition())
        inside.wrong_type(function, "a macro", "a function");
      return eval::make<Macro>(function, generation, is_hygienic);
    });
  });
  words.alias("inline", "macro");
  words.def("T.meta_var(value)", [](Session&, const Bound& args) {
    read_when_used(args["value"]);
    return args["value"];
  });
}

}  // namespace tirc::tvmscript
