#include "frontend/eval/module.h"

#include "frontend/eval/importer.h"
#include "frontend/eval/interpreter.h"
#include "frontend/eval/journal.h"
#include "frontend/eval/objects.h"
#include "frontend/eval/top_level.h"

namespace tirc::eval {

Module::Module(std::string name) : name_(std::move(name)) {
  members_.emplace("__name__", name_);
  birth = 0;  // Whenever it is first imported, it outlives what imports it.
}
Module::~Module() = default;

const ast::Module* Module::tree() const { return top_level ? &top_level->tree() : nullptr; }

MaybeValue Module::find_at_top_level(Interpreter& in, const std::string& name) {
  const auto replacement = [&]() -> MaybeValue {
    if (fallback) return fallback(in, name);
    return is_users && in.replace_unknown ? in.replace_unknown(name) : std::nullopt;
  };
  try {
    MaybeValue value = top_level->find(name);
    if (value && value->object() && value->object()->doubt && value->object()->doubt->location.file)
      in.refuse_doubted(*value->object());
    return value && value->as<Opaque>() ? replacement().value_or(*value) : value;
  } catch (const CompileError&) {
    if (MaybeValue value = replacement()) return value;
    throw;
  }
}

MaybeValue Module::find(Interpreter& in, const std::string& name) {
  in.check_stack();
  if (top_level)
    if (MaybeValue value = find_at_top_level(in, name)) return value;
  if (const auto member = members_.find(name); member != members_.end()) return member->second;
  if (!fallback) return {};
  const Journal::Pause pause(in);  // What is made on demand was there all along.
  return fallback(in, name);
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
  if (name == "__dict__") return in.call(in.builtin("_Globals"), {{self()}});
  if (const MaybeValue make_name = is_users ? find(in, "__getattr__") : std::nullopt) {
    try {
      return in.call(*make_name, {{name}});
    } catch (const PythonError& error) {
      if (!in.is_error(error, "AttributeError")) throw;
    }
  }
  if (Module* child = in.importer().submodule(*this, name)) return child->self();
  return top_level ? top_level->foreign_star_name(name) : std::nullopt;
}

Value Module::missing_attribute(Interpreter& in, const std::string& name) {
  if (on_missing) return on_missing(in, name);
  if (!is_users) return make<Opaque>(name_ + "." + name, in.location());
  in.raise("AttributeError", fmt::format("module '{}' has no attribute '{}'", name_, name));
}

bool Module::set_attribute(Interpreter& in, const std::string& name, const Value& value) {
  if (top_level) top_level->start();
  in.journal().will_change(*this, name);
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
