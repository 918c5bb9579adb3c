#include "frontend/eval/intended_changes.h"

#include <algorithm>

#include "frontend/eval/frame.h"
#include "frontend/eval/interpreter.h"
#include "frontend/eval/module.h"
#include "frontend/eval/name_uses.h"
#include "frontend/eval/objects.h"

namespace tirc::eval {
namespace {

bool is_literal(const ast::Expr& expr) {
  return expr.as<ast::StringLiteral>() || expr.as<ast::IntLiteral>();
}

// `a.b["c"]`, which can be evaluated without calling anything.
bool is_path(const ast::Expr& expr) {
  if (const auto* attribute = expr.as<ast::Attribute>()) return is_path(*attribute->value);
  const auto* subscript = expr.as<ast::Subscript>();
  return subscript ? is_path(*subscript->value) && is_literal(*subscript->index)
                   : expr.as<ast::Name>() != nullptr;
}

template <typename Action>
MaybeValue if_at_hand(Action action) {
  try {
    return action();
  } catch (const CompileError&) {
    return {};
  } catch (const Postponed&) {
    return {};
  }
}

MaybeValue peek(Frame& frame, const ast::Expr& expr) {
  if (!is_path(expr)) return {};
  return if_at_hand([&]() -> MaybeValue {
    return frame.find(*root_name(expr)) ? MaybeValue(frame.evaluate(expr)) : std::nullopt;
  });
}

class Finder {
 public:
  explicit Finder(Interpreter& in) : in_(in) {}

  std::vector<Slot> slots;

  void scan(Frame& frame, const NameUses& uses, bool is_for_effect) {
    for (const Change& change : uses.changes)
      if (!change.callee) add_change(frame, uses, change, is_for_effect);
    for (const CallUse& use : uses.calls)
      if (const MaybeValue callee = peek(frame, *use.callee))
        follow(frame, *callee, use.call, is_for_effect && use.is_for_effect);
  }

 private:
  void add_contents(const MaybeValue& value) {
    if (!value) return;
    if (value->as<Instance>() || value->as<List>() || value->as<Table>() ||
        (value->object() && value->object()->is_iterator()))
      slots.push_back({Slot::Kind::Contents, *value});
  }

  // The attribute or item that `target` names, where that alone can be told.
  bool add_stored_slot(Frame& frame, const ast::Expr& target) {
    if (!is_path(target)) return false;
    const auto* attribute = target.as<ast::Attribute>();
    const auto* subscript = target.as<ast::Subscript>();
    const MaybeValue owner = peek(frame, attribute ? *attribute->value : *subscript->value);
    if (!owner) return false;
    const auto* type = owner->as<Class>();
    if (subscript && owner->as<Dict>())
      slots.push_back({Slot::Kind::Item, owner->plain(), frame.evaluate(*subscript->index)});
    else if (subscript)
      add_contents(owner);
    else if (owner->as<Module>())
      slots.push_back({Slot::Kind::Variable, *owner, attribute->name});
    else if (owner->as<Instance>() || owner->as<Function>() || (type && !type->is_native()))
      slots.push_back({Slot::Kind::Attribute, *owner, attribute->name});
    return true;
  }

  void add_change(Frame& frame, const NameUses& uses, const Change& change, bool is_for_effect) {
    if (change.name == "sys") return;  // A folder that is missing from sys.path is an error later.
    const auto* subscript = change.is_store ? change.place->as<ast::Subscript>() : nullptr;
    if (subscript && !is_literal(*subscript->index) && !is_for_effect) return;
    if (change.is_store && add_stored_slot(frame, *change.place)) return;
    // The innermost object on the way to the place that can be told.
    for (const ast::Expr* place = change.place; place; place = owner_of(*place))
      if (const MaybeValue value = peek(frame, *place)) return add_contents(value);
    // A name that the code itself binds, such as a loop's, holds a part of what it was taken from.
    for (const auto& [alias, source] : uses.aliases)
      if (alias == change.name && uses.bound.contains(alias))
        add_contents(if_at_hand([&] { return frame.find(source); }));
  }

  void follow(Frame& caller, const Value& callee, const ast::Call* call, bool is_for_effect) {
    const auto* method = callee.as<Method>();
    const auto* function = (method ? method->function : callee).as<Function>();
    if (!function || !function->definition() || !function->module().is_users) return;
    if (!followed_.emplace(function, is_for_effect).second) return;
    const ast::Body& body = function->definition()->body;
    const auto scope =
        make<Scope>(Scope::Kind::Function, function->closure(), &in_.name_uses(body));
    const std::vector<ast::Parameter>& parameters = function->parameters();
    for (size_t i = 0; i < parameters.size(); ++i) {
      const ast::Expr* argument = call ? argument_for(*call, parameters[i], i - !!method) : nullptr;
      const MaybeValue value = method && i == 0 ? method->receiver
                               : argument       ? peek(caller, *argument)
                                                : function->defaults[i];
      scope->variables.set(parameters[i].name, value.value_or(Value()));
    }
    scan_function(function->module(), scope, is_for_effect);
  }

  static const ast::Expr* argument_for(const ast::Call& call, const ast::Parameter& parameter,
                                       size_t position) {
    if (parameter.takes_position() && position < call.args.size()) return call.args[position].get();
    const auto named = std::ranges::find(call.keywords, parameter.name, &ast::Keyword::name);
    return named == call.keywords.end() ? nullptr : named->value.get();
  }

  void scan_function(Module& module, const std::shared_ptr<Scope>& scope, bool is_for_effect) {
    const NameUses& uses = *scope->names;
    Frame frame(in_, module, scope);
    for (const std::string& name : uses.bound) {
      if (uses.globals.contains(name)) slots.push_back({Slot::Kind::Variable, module.self(), name});
      if (!uses.nonlocals.contains(name)) continue;
      Scope* owner = scope->parent.get();
      while (owner && !owner->variables.find(name)) owner = owner->parent.get();
      if (owner) slots.push_back({Slot::Kind::Variable, owner->self(), name});
    }
    scan(frame, uses, is_for_effect);
    // As in `@register("name")`, what is returned may be called at once.
    for (const auto& [name, nested] : uses.definitions) {
      if (!is_for_effect || !nested->decorators.empty()) continue;
      const auto inner = make<Scope>(Scope::Kind::Function, scope, &in_.name_uses(nested->body));
      for (const ast::Parameter& parameter : nested->parameters)
        inner->variables.set(parameter.name, {});
      scan_function(module, inner, true);
    }
  }

  Interpreter& in_;
  std::set<std::pair<const Function*, bool>> followed_;
};

}  // namespace

std::vector<Slot> intended_changes(Interpreter& in, Module& module, const ast::Stmt& statement) {
  Finder finder(in);
  Frame frame(in, module, nullptr);
  finder.scan(frame, find_name_uses(statement), true);
  return std::move(finder.slots);
}

}  // namespace tirc::eval
