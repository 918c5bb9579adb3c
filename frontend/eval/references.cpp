#include "frontend/eval/references.h"

#include <algorithm>

#include "frontend/eval/function.h"
#include "frontend/eval/importer.h"
#include "frontend/eval/interpreter.h"
#include "frontend/eval/module.h"
#include "frontend/eval/objects.h"

namespace tirc::eval {

using Kind = Reference::Kind;

References::References(const Value& value) {
  if (value.object() && (value.as<Instance>() || !(value.as_str() || value.is_int())))
    add({Kind::Itself, value});
}

bool References::add(const Reference& reference) {
  const void* key = reference.code ? reference.code : reference.value.object();
  return items_.try_emplace({key, reference.kind}, reference).second;
}

bool References::add(const References& others) {
  const size_t before = items_.size();
  if (&others != this) items_.insert(others.items_.begin(), others.items_.end());
  return items_.size() > before;
}

References References::held() const {
  References result;
  for (const auto& [key, each] : items_)
    result.add(each.kind == Kind::Itself ? Reference{Kind::Holder, each.value} : each);
  return result;
}

References References::parts(bool has_fields) const {
  References result;
  for (const auto& [key, each] : items_) {
    if (each.kind != Kind::Itself || each.value.as<Opaque>()) result.add(each);
    if (each.kind == Kind::Holder) result.add({Kind::Itself, each.value});
    if (each.kind != Kind::Itself) continue;
    if (const Values* items = each.value.as_sequence())
      for (const Value& item : *items) result.add(References(item));
    if (const auto* table = each.value.as<Table>())
      for (const auto& entry : table->entries())
        result.add(References(entry.first) | References(entry.second));
    if (const auto* instance = each.value.as<Instance>(); instance && has_fields)
      for (const auto& field : instance->fields.all()) result.add(References(field.second));
  }
  return result;
}

std::vector<Reference> References::all() const {
  std::vector<Reference> result;
  result.reserve(items_.size());
  for (const auto& [key, each] : items_) result.push_back(each);
  return result;
}

bool is_changeable(Interpreter& in, const Value& value) {
  if (value.as<List>() || (value.as<Table>() && value.plain().type_name() != "frozenset"))
    return true;
  const auto* instance = value.as<Instance>();
  if (!instance) return value.object() && value.object()->is_iterator();
  const Class& type = instance->type();
  const Value* store = type.find("__setattr__");
  const auto* guard = store ? store->as<Function>() : nullptr;
  const bool is_frozen = guard && !guard->module().is_users;
  if (instance->underlying() || is_frozen || type.find("__class_iter__")) return false;
  // The dialects' own instances stand for dtypes, tensors and the like.
  const Value* module = type.members.find("__module__");
  const std::string name = module && module->as_str() ? *module->as_str() : "";
  return name == "types" || name.empty() || !in.importer().is_ours(name);
}

}  // namespace tirc::eval
