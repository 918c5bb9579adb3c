#include "frontend/eval/module.h"

#include "frontend/eval/importer.h"
#include "frontend/eval/interpreter.h"
#include "frontend/eval/objects.h"
#include "frontend/eval/top_level.h"

namespace tirc::eval {

Module::Module(std::string name) : name_(std::move(name)) { members_.emplace("__name__", name_); }
Module::~Module() = default;

const ast::Module* Module::tree() const { return top_level ? &top_level->tree() : nullptr; }

MaybeValue Module::find(Interpreter& in, const std::string& name) {
  in.check_stack();
  if (top_level)
    if (MaybeValue value = top_level->find(name))
      return fallback && value->as<Opaque>() ? fallback(in, name).value_or(*value) : value;
  if (const auto member = members_.find(name); member != members_.end()) return member->second;
  return fallback ? fallback(in, name) : std::nullopt;
}

MaybeValue Module::exported(Interpreter& in, const std::string& name) {
  const MaybeValue all = top_level ? top_level->find("__all__") : std::nullopt;
  if (all) return in.contains(*all, name) ? attribute(in, name) : std::nullopt;
  return name.starts_with('_') ? std::nullopt : find(in, name);
}

void Module::set(const std::string& name, Value value) {
  if (top_level)
    top_level->set(name, std::move(value));
  else
    members_[name] = std::move(value);
}

void Module::def(std::string signature, NativeBody body) {
  const std::string dotted = signature.substr(0, signature.find('('));
  set(dotted.substr(dotted.rfind('.') + 1), native(std::move(signature), std::move(body)));
}

MaybeValue Module::attribute(Interpreter& in, const std::string& name) {
  if (MaybeValue value = find(in, name)) return value;
  if (Module* child = in.importer().submodule(*this, name)) return child->self();
  return top_level ? top_level->foreign_star_name(name) : std::nullopt;
}

Value Module::missing_attribute(Interpreter& in, const std::string& name) {
  if (on_missing) return on_missing(in, name);
  if (!is_users) return make<Opaque>(name_ + "." + name, in.location());
  in.raise("AttributeError", fmt::format("module '{}' has no attribute '{}'", name_, name));
}

bool Module::set_attribute(Interpreter&, const std::string& name, const Value& value) {
  set(name, value);
  return true;
}

std::string Module::repr(Interpreter&) { return fmt::format("<module '{}'>", name_); }

void Module::drop_references() {
  members_.clear();
  fallback = nullptr;
  on_missing = nullptr;
  if (top_level) top_level->drop_references();
}

}  // namespace tirc::eval
