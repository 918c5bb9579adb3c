#include "frontend/eval/intended_changes.h"

#include <algorithm>
#include <deque>

#include "frontend/eval/frame.h"
#include "frontend/eval/function.h"
#include "frontend/eval/interpreter.h"
#include "frontend/eval/module.h"
#include "frontend/eval/name_uses.h"
#include "frontend/eval/objects.h"
#include "frontend/eval/top_level.h"
#include "frontend/eval/usual_packages.h"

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
      if (!change.callee)
        add_change(frame, uses, change, is_for_effect);
      else if (owner_of(*change.callee) != change.place)
        follow_argument(frame, change, is_for_effect);
    for (const CallUse& use : uses.calls)
      if (const MaybeValue callee = peek(frame, *use.callee))
        follow(frame, *callee, use.call, is_for_effect && use.is_for_effect);
  }

  // `call` is null where the arguments are not known.
  void follow(Frame& caller, const Value& callee, const ast::Call* call, bool is_for_effect) {
    in_.check_stack();
    const auto& wrappers = in_.run_order().wrappers;
    if (const auto found = wrappers.find(callee.object()); found != wrappers.end())
      return follow(caller, found->second.second, call, is_for_effect);
    if (const auto* instance = callee.as<Instance>())
      return follow_instance(caller, callee, *instance, call, is_for_effect);
    const auto* method = callee.as<Method>();
    if (method && changes_receiver(*method)) return add_contents(method->receiver);
    auto* function = (method ? method->function : callee).as<Function>();
    if (!function || !function->module().is_users) return;
    if (!followed_.emplace(function, is_for_effect).second) return;
    const auto scope = make<Scope>(Scope::Kind::Function, function->closure(), &uses_of(*function));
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

  void add_contents(const MaybeValue& value) {
    if (!value) return;
    if (value->as<Instance>() || value->as<List>() || value->as<Table>() ||
        (value->object() && value->object()->is_iterator()))
      slots.push_back({Slot::Kind::Contents, *value});
  }

 private:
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
    for (const Value& source : sources_of(frame, uses, change.name)) add_contents(source);
  }

  // What `name` was taken from, directly or through other such names.
  static Values sources_of(Frame& frame, const NameUses& uses, const std::string& name) {
    Values found;
    std::vector<std::string> names{name};
    for (size_t i = 0; i < names.size(); ++i)
      for (const auto& [alias, source] : uses.aliases) {
        if (alias != names[i] || std::ranges::count(names, source) > 0) continue;
        names.push_back(source);
        if (const MaybeValue value = if_at_hand([&] { return frame.find(source); }))
          found.push_back(*value);
      }
    return found;
  }

  // A function that is handed to one whose body cannot be read, as in `map(register, names)`.
  void follow_argument(Frame& frame, const Change& change, bool is_for_effect) {
    const MaybeValue callee = peek(frame, *change.callee);
    const auto* function = callee ? callee->as<Function>() : nullptr;
    if (function && function->module().is_users) return;
    if (const MaybeValue argument = peek(frame, *change.place))
      follow(frame, *argument, nullptr, is_for_effect);
  }

  void follow_instance(Frame& caller, const Value& callee, const Instance& instance,
                       const ast::Call* call, bool is_for_effect) {
    const Class& type = in_.type_of(callee);
    const Value* special = type.find("__call__");
    if (!special || !special->as<Function>()) return;
    follow(caller, bound_method(*special, callee), call, is_for_effect);
    const Value* inner = type.name() == "partial" ? instance.fields.find("func") : nullptr;
    if (inner) follow(caller, *inner, nullptr, is_for_effect);
  }

  // As for `add = tiles.append`.
  bool changes_receiver(const Method& method) {
    if (!method.receiver.as<List>() && !method.receiver.as<Table>()) return false;
    return std::ranges::any_of(changing_methods(), [&](std::string_view name) {
      const MaybeValue found = in_.find_attribute(method.receiver.plain(), std::string(name));
      return found && found->as<Method>() && found->as<Method>()->function.is(method.function);
    });
  }

  const NameUses& uses_of(Function& function) {
    if (function.definition()) return in_.name_uses(function.definition()->body);
    const ast::Lambda& lambda = function.attribute(in_, kLambdaSyntax)->as<LambdaSyntax>()->node;
    NameUses& uses = lambda_uses_.emplace_back(find_name_uses(*lambda.body));
    // Its result is seldom what a lambda with effects is called for.
    for (CallUse& use : uses.calls) use.is_for_effect = true;
    return uses;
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
  std::deque<NameUses> lambda_uses_;
};

void doubt_all(Interpreter& in, const std::vector<Slot>& slots, const std::string& package,
               std::string_view action) {
  if (slots.empty()) return;
  const CompileError error(
      in.location(),
      fmt::format("'{}' is not available at compile time, and may {} a value which the kernel "
                  "reads; make the change in plain Python, or add your module's folder with -I",
                  package, action));
  for (const Slot& slot : slots) slot.doubt(in, error.diagnostic);
}

}  // namespace

std::vector<Slot> intended_changes(Interpreter& in, Module& module, const ast::Stmt& statement) {
  Finder finder(in);
  Frame frame(in, module, nullptr);
  finder.scan(frame, find_name_uses(statement), true);
  return std::move(finder.slots);
}

void doubt_changes_of(Interpreter& in, const Value& callback, const std::string& receiver) {
  if (!callback.object() || !callback.object()->is_callable() || callback.as<Class>()) return;
  Finder finder(in);
  Frame frame(in, *in.find_module("builtins"), nullptr);
  finder.follow(frame, callback, nullptr, true);
  doubt_all(in, finder.slots, receiver, "call a function that changes");
}

void doubt_arguments_of(Frame& frame, const ast::Call& call) {
  Interpreter& in = frame.interpreter();
  const MaybeValue callee = peek(frame, *call.callee);
  const auto* foreign = callee ? callee->as<Opaque>() : nullptr;
  if (!foreign) return;
  const std::string package = foreign->origin().substr(0, foreign->origin().find('.'));
  if (is_always_installed(package) || in.find_builtin(package)) return;
  Finder finder(in);
  for (const ast::ExprPtr& argument : call.args) finder.add_contents(peek(frame, *argument));
  for (const ast::Keyword& keyword : call.keywords)
    if (!keyword.name.empty()) finder.add_contents(peek(frame, *keyword.value));
  doubt_all(in, finder.slots, foreign->origin(), "change");
}

void note_wrapper(Interpreter& in, const Value& wrapper, const Value& function) {
  in.run_order().wrappers[wrapper.object()] = {wrapper, function};
}

}  // namespace tirc::eval
