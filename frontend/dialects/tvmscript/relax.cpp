#include "frontend/dialects/tvmscript/relax.h"

#include <algorithm>

#include "frontend/eval/module.h"
#include "frontend/eval/name_uses.h"
#include "frontend/eval/objects.h"

namespace tirc::tvmscript {
namespace {

struct Kernels final : eval::Object {
  std::string type_name() const override { return "kernels"; }

  Values handed;
};

Kernels& kernels_of(Session& session) {
  return *session.find_module("_tvmscript_primitives")
              ->find(session, "kernels")
              .value()
              .as<Kernels>();
}

bool is_relax(const ast::FunctionDef& function) {
  return std::ranges::any_of(function.decorators, [](const ast::ExprPtr& decorator) {
    const auto* call = decorator->as<ast::Call>();
    const std::string* package = eval::root_name(call ? *call->callee : *decorator);
    return package && (*package == "R" || *package == "relax");
  });
}

}  // namespace

std::set<std::string> kernels_for_relax(const ast::Body& file) {
  std::set<std::string> kernels, called;
  for (const ast::StmtPtr& stmt : file) {
    const auto* module = stmt->as<ast::ClassDef>();
    if (!module) continue;
    const auto functions = eval::find_name_uses(module->body).definitions;
    if (std::ranges::none_of(functions, [](const auto& each) { return is_relax(*each.second); }))
      continue;
    for (const auto& [name, function] : functions) {
      if (is_relax(*function)) continue;
      kernels.insert(name);
      for (const eval::CallUse& call : eval::find_name_uses(function->body).calls) {
        const auto* member = call.callee->as<ast::Attribute>();
        const std::string* owner = eval::root_name(*call.callee);
        if (member && owner && (*owner == module->name || *owner == "cls"))
          called.insert(member->name);
      }
    }
  }
  std::erase_if(kernels, [&](const std::string& name) { return called.contains(name); });
  return kernels;
}

void define_handover(Vocabulary& words) {
  words.set("kernels", eval::make<Kernels>());
  words.def("hand_over(function)", [](Session& session, const Bound& args) {
    Values& handed = kernels_of(session).handed;
    if (std::ranges::none_of(handed, [&](const Value& each) { return each.is(args["function"]); }))
      handed.push_back(args["function"]);
    return Value();
  });
}

MaybeValue handed_kernel(Session& session, const std::string& entry, const std::string& name) {
  const Values functions = kernels_of(session).handed;
  if (functions.empty()) return std::nullopt;
  if (functions.size() == 1 && name.empty()) return functions[0];
  std::vector<std::string> own_names, entries;
  for (const Value& function : functions) {
    const std::string own = session.str(session.attribute(function, "__name__"));
    const auto namesakes = std::ranges::count(own_names, own);
    own_names.push_back(own);
    const std::string unique = namesakes == 0 ? own : fmt::format("{}_{}", own, namesakes);
    if (unique == name) return function;
    entries.push_back(fmt::format("{}.{}", entry, unique));
  }
  session.refuse("`{}` gives its kernels to Relax: choose one of {} with --entry", entry,
                 join(entries));
}

}  // namespace tirc::tvmscript
