// Variables: where a name lives, and assignment.
#include "frontend/eval/frame.h"

#include <algorithm>

#include "frontend/eval/interpreter.h"
#include "frontend/eval/journal.h"
#include "frontend/eval/module.h"
#include "frontend/eval/name_uses.h"
#include "frontend/eval/objects.h"
#include "frontend/eval/top_level.h"

namespace tirc::eval {
namespace {

bool declares_global(const Scope& scope, const std::string& name) {
  return scope.names && scope.names->globals.contains(name);
}

bool declares_nonlocal(const Scope& scope, const std::string& name) {
  return scope.names && scope.names->nonlocals.contains(name);
}

bool owns(const Scope& scope, const std::string& name) {
  return scope.kind == Scope::Kind::Function && scope.names && scope.names->bound.contains(name) &&
         !declares_nonlocal(scope, name);
}

}  // namespace

Frame::Frame(Interpreter& in, Module& module, std::shared_ptr<Scope> scope, Rules* rules)
    : in_(in), module_(module), scope_(std::move(scope)), rules_(rules) {}

Scope* Frame::own_scope() const {
  Scope* scope = scope_.get();
  while (scope && scope->kind == Scope::Kind::Comprehension) scope = scope->parent.get();
  return scope;
}

// Null for a name of the module.
Scope* Frame::owner_of(const std::string& name) const {
  Scope* scope = own_scope();
  if (!scope || declares_global(*scope, name)) return nullptr;
  if (!declares_nonlocal(*scope, name)) return scope;
  while ((scope = scope->parent.get()))
    if (scope->kind == Scope::Kind::Function && (owns(*scope, name) || scope->variables.find(name)))
      return scope;
  in_.fail(fmt::format("no enclosing function has a variable '{}'", name));
}

MaybeValue Frame::find_local(const std::string& name) const {
  const Scope* scope = owner_of(name);
  const Value* value = scope ? scope->variables.find(name) : nullptr;
  return value ? MaybeValue(*value) : std::nullopt;
}

MaybeValue Frame::find(const std::string& name, bool is_read) {
  const Scope* own = own_scope();
  for (Scope* scope = scope_.get(); scope; scope = scope->parent.get()) {
    if (scope->kind == Scope::Kind::Class && scope != own && name != "__class__") continue;
    if (const Value* value = scope->variables.find(name)) {
      if (is_read) in_.journal().has_read(*scope, name, *value);
      return *value;
    }
    if (declares_global(*scope, name)) break;
    // A traced body may read an outer name and then shadow it, as TVMScript allows.
    if (owns(*scope, name) && !(rules_ && scope == own)) return {};
  }
  if (MaybeValue value = module_.find(in_, name)) return value;
  if (MaybeValue value = in_.find_builtin(name)) return value;
  return module_.top_level ? module_.top_level->foreign_star_name(name) : std::nullopt;
}

Value Frame::read(const std::string& name) {
  const MaybeValue value = find(name, true);
  if (!value && own_scope() && owns(*own_scope(), name) && !declares_global(*own_scope(), name))
    in_.raise("UnboundLocalError", fmt::format("variable '{}' has no value here", name));
  if (!value) in_.raise("NameError", fmt::format("name '{}' is not defined", name));
  if (!rules_) return *value;
  for (const Scope* scope = scope_.get(); scope != own_scope(); scope = scope->parent.get())
    if (scope->variables.find(name)) return *value;
  return rules_->read(*this, name, *value);
}

// owner_of(), once the journal has been told.
Scope* Frame::scope_to_change(const std::string& name) {
  Scope* scope = owner_of(name);
  if (scope)
    in_.journal().will_change(*scope, name);
  else if (own_scope())  // What a top-level statement binds has its own time.
    in_.journal().will_change(module_, name);
  return scope;
}

void Frame::set(const std::string& name, const Value& value) {
  if (Scope* scope = scope_to_change(name))
    scope->variables.set(name, value);
  else
    module_.set(name, value);
}

void Frame::unset(const std::string& name) {
  if (Scope* scope = scope_to_change(name))
    scope->variables.erase(name);
  else
    module_.top_level->set(name, std::nullopt);
}

Slot Frame::slot_of(const std::string& name) const {
  Scope* scope = owner_of(name);
  return {Slot::Kind::Variable, scope ? scope->self() : module_.self(), name};
}

const NamedValues& Frame::locals() const {
  TIRC_CHECK(own_scope(), "a top-level statement has no local variables");
  return own_scope()->variables.all();
}

void Frame::bind(const std::string& name, const Value& value) {
  const bool is_unknown = value.as<Opaque>() && own_scope() && in_.replace_unknown;
  const Value known = is_unknown ? in_.replace_unknown(name).value_or(value) : value;
  set(name, rules_ ? rules_->bind(*this, name, known) : known);
}

void Frame::assign(const ast::Expr& target, const Value& value, bool directly) {
  const Interpreter::At at(in_, target.location);
  if (const auto* name = target.as<ast::Name>()) {
    if (!directly)
      bind(name->id, value);
    else if (scope_ && scope_->kind == Scope::Kind::Comprehension)
      scope_->variables.set(name->id, value);
    else
      set(name->id, value);
  } else if (const auto* attribute = target.as<ast::Attribute>()) {
    in_.set_attribute(evaluate(*attribute->value), attribute->name, value);
  } else if (const auto* subscript = target.as<ast::Subscript>()) {
    const Value object = evaluate(*subscript->value);
    in_.set_item(object, evaluate(*subscript->index), value);
  } else if (const auto* tuple = target.as<ast::Tuple>()) {
    unpack(tuple->items, value, directly);
  } else if (const auto* list = target.as<ast::List>()) {
    unpack(list->items, value, directly);
  } else {
    in_.fail("this cannot be assigned to");
  }
}

void Frame::unpack(const ast::Exprs& targets, const Value& value, bool directly) {
  const auto is_starred = [](const ast::ExprPtr& target) { return target->as<ast::Starred>(); };
  const bool has_star = std::any_of(targets.begin(), targets.end(), is_starred);
  const size_t wanted = targets.size() - has_star;
  // However many parts an unknown value has, each is unknown.
  const Values items = value.as<Opaque>() ? Values(wanted, value) : in_.to_values(value);
  if (items.size() < wanted)
    in_.raise("ValueError", fmt::format("not enough values to unpack (expected {}{}, got {})",
                                        has_star ? "at least " : "", wanted, items.size()));
  if (items.size() > wanted && !has_star)
    in_.raise("ValueError", fmt::format("too many values to unpack (expected {})", wanted));
  auto next = items.begin();
  for (const ast::ExprPtr& target : targets) {
    if (const ast::Starred* starred = is_starred(target)) {
      const auto first = std::exchange(next, next + (items.size() - wanted));
      assign(*starred->value, value.as<Opaque>() ? value : Value::list(Values(first, next)),
             directly);
    } else {
      assign(*target, *next++, directly);
    }
  }
}

std::shared_ptr<Scope> Frame::capture() {
  if (scope_) in_.track(*scope_);
  return scope_;
}

Value Frame::with_defaults(std::shared_ptr<Function> function) {
  for (const ast::Parameter& parameter : function->parameters())
    function->defaults.push_back(
        parameter.default_value ? MaybeValue(evaluate(*parameter.default_value)) : std::nullopt);
  return function;
}

Flow Frame::resume(const ast::Body& body, Value sent, std::exception_ptr thrown) {
  sent_ = std::move(sent);
  thrown_ = std::move(thrown);
  return execute(body);
}

}  // namespace tirc::eval
