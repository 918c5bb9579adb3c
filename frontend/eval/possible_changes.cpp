// Follows the code without regard to its order or conditions. Each name and each function's result
// stands for the objects that it may refer to, and the code is read again until these stop growing.
#include "frontend/eval/possible_changes.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "frontend/eval/frame.h"
#include "frontend/eval/function.h"
#include "frontend/eval/generator.h"
#include "frontend/eval/importer.h"
#include "frontend/eval/interpreter.h"
#include "frontend/eval/module.h"
#include "frontend/eval/name_uses.h"
#include "frontend/eval/objects.h"
#include "frontend/eval/references.h"
#include "frontend/eval/top_level.h"
#include "frontend/eval/usual_packages.h"

namespace tirc::eval {
namespace {

using Kind = Reference::Kind;

// A body that is being followed, for all of its calls at once.
struct Code {
  Frame* frame = nullptr;  // Has the variables around it.
  Code* outer = nullptr;   // If it is defined in code that is followed too.
  const std::vector<ast::Parameter>* parameters = nullptr;
  std::span<const ast::StmtPtr> body;
  const ast::Expr* expr = nullptr;  // In place of a body.
  const NameUses* uses = nullptr;   // Of a `def`.
  std::shared_ptr<Scope> closure;
  std::optional<Frame> own_frame;
  std::map<std::string, References> names;
  References result;
  int round = 0;
  std::map<const Object*, std::vector<Location>> look_ups;  // Of keys in existing dicts.
  std::map<const Object*, Value> filled;                    // Under a computed key.
};

struct Given {
  std::vector<References> positional;
  std::map<std::string, References> keywords;
  References anywhere;

  References all() const {
    References result = anywhere;
    for (const References& each : positional) result.add(each);
    for (const auto& [name, each] : keywords) result.add(each);
    return result;
  }
};

template <typename Action>
References if_at_hand(Action action) {
  try {
    return References(MaybeValue(action()).value_or(Value()));
  } catch (const CompileError&) {
    return {};
  } catch (const Postponed&) {
    return {};
  }
}

MaybeValue literal(const ast::Expr& expr) {
  if (const auto* text = expr.as<ast::StringLiteral>()) return Value(text->value);
  const auto* number = expr.as<ast::IntLiteral>();
  return number && number->value ? MaybeValue(Value::from_unsigned(*number->value)) : std::nullopt;
}

// The special methods that syntax calls and that Follower does not tell apart.
bool is_operator(const std::string& name) {
  static const Names others = {"__init__",    "__new__",     "__post_init__", "__init_subclass__",
                               "__call__",    "__enter__",   "__exit__",      "__setitem__",
                               "__setattr__", "__delitem__", "__delattr__",   "__getattr__"};
  return name.starts_with("__") && name.ends_with("__") && !others.contains(name);
}

class Follower {
 public:
  explicit Follower(Interpreter& in) : in_(in) {}

  template <typename Action>
  PossibleChanges settle(Action follow_once) {
    for (has_grown_ = true; std::exchange(has_grown_, false);) {
      ++round_;
      follow_once();
    }
    PossibleChanges changes;
    for (const auto& [key, code] : codes_)
      for (const auto& [object, table] : code.filled) {
        const auto found = code.look_ups.find(object);
        if (found == code.look_ups.end())
          change_contents(table);
        else
          changes.caches.push_back({table, found->second});
      }
    for (const auto& [key, slot] : slots_) changes.slots.push_back(slot);
    return changes;
  }

  Code& root(Frame& frame) {
    Code& code = codes_[{nullptr, nullptr}];
    code.frame = &frame;
    return code;
  }

  void follow(Code& code) {
    if (std::exchange(code.round, round_) == round_) return;
    in_.check_stack();
    Code* caller = std::exchange(code_, &code);
    if (code.expr) grow(code.result, of(*code.expr));
    for (const ast::StmtPtr& statement : code.body) run(*statement);
    code_ = caller;
  }

  // tirc's own functions, and unknown ones, may call what they are given and return any part of it.
  References call_unseen(const Opaque* foreign, const References& given) {
    const bool may_change = foreign && may_change_arguments(in_, *foreign);
    References reached = given;
    if (foreign) {
      while (reached.add(reached.parts(may_change))) in_.spend(1);
    }
    References result = given.parts();
    for (const Reference& each : reached.all()) {
      const Value& value = each.value;
      const bool is_itself = each.kind == Kind::Itself;
      if (is_itself && (may_change || value.object()->is_iterator())) change_whole(value);
      if (is_itself ? may_run_users_code(value)
                    : each.kind != Kind::Holder && each.kind != Kind::Heir)
        result.add(call(each, {.anywhere = given.parts()}));
    }
    return result.held();
  }

  References call(const Reference& callee, const Given& given) {
    in_.check_stack();
    switch (callee.kind) {
      case Kind::Code:
        return enter(*static_cast<Code*>(callee.code), given, 0);
      case Kind::Method:
        return enter(code_of(*callee.value.as<Function>()), given, 1);
      case Kind::Heir:
        return call_method(callee, "__call__", given);
      case Kind::Changer:
      case Kind::Taker:
        change_contents(callee.value);
        if (callee.kind == Kind::Changer) return {};
        [[fallthrough]];
      case Kind::Getter:
        return References(callee.value).parts() | given.all();
      case Kind::Holder:
        return {};
      case Kind::Itself:
        break;
    }
    if (!calling_.insert(callee.value.object()).second) return {};
    References result = call_value(callee.value, given);
    calling_.erase(callee.value.object());
    return result;
  }

 private:
  void grow(References& known, const References& more) { has_grown_ |= known.add(more); }

  bool may_run_users_code(const Value& value) {
    if (const auto* function = value.as<Function>()) return function->module().is_users;
    return value.as<Method>() || value.type_name() == "partial" ||
           in_.run_order().wrappers.contains(value.object());
  }

  // Changes.

  void change(Slot::Kind kind, const Value& holder, const Value& key = {}) {
    slots_.try_emplace({holder.object(), kind, in_.repr(key)}, Slot{kind, holder, key});
  }

  void change_contents(const Value& value) {
    if (is_changeable(in_, value)) change(Slot::Kind::Contents, value);
    if (auto* iterator = value.as<LazyIterator>()) advance(*iterator);
    if (const auto* instance = value.as<Instance>(); instance && instance->is_iterator())
      call_method({Kind::Itself, value}, "__next__", {});
  }

  void advance(LazyIterator& iterator) {
    in_.check_stack();
    for (const Value& source : iterator.sources) change_contents(source);
    if (!iterator.frame) return;
    Code& code = codes_[{&iterator, nullptr}];
    code.frame = &*iterator.frame;
    code.expr = iterator.expr;
    if (iterator.body) {
      code.body = *iterator.body;
      code.uses = &in_.name_uses(*iterator.body);
      for (const auto& [name, value] : code.frame->locals())
        grow(code.names[name], References(value));
    }
    follow(code);
  }

  // Also the data of a class or a module.
  void change_whole(const Value& value) {
    const auto is_data = [](const Value& member) {
      return !member.object() || member.as_str() || member.as_sequence() || member.as<Table>();
    };
    const auto* instance = value.as<Instance>();
    if (const Value* module = instance ? instance->fields.find("_module") : nullptr)
      if (value.type_name() == "_Globals") return change_whole(*module);
    if (const auto* type = value.as<Class>(); type && !type->find("__class_iter__"))
      for (const auto& [name, member] : type->members.all())
        if (!name.starts_with("__") && is_data(member)) change(Slot::Kind::Attribute, value, name);
    if (const auto* module = value.as<Module>(); module && module->is_users)
      for (const std::string& name : module->top_level->constants())
        change(Slot::Kind::Variable, value, name);
    change_contents(value);
  }

  void store_attribute(const References& owners, const std::string& name,
                       const References& stored) {
    grow(fields_[name], stored);
    for (const Reference& owner : owners.all()) {
      call_method(owner, "__setattr__", {.anywhere = stored});
      call_property(owner, name, "fset", stored);
      if (owner.kind != Kind::Itself) continue;
      const Value& value = owner.value;
      const auto* type = value.as<Class>();
      if (value.as<Module>()) change(Slot::Kind::Variable, value, name);
      if (value.as<Instance>() || value.as<Function>() || (type && !type->is_native()))
        change(Slot::Kind::Attribute, value, name);
    }
  }

  void store_item(const ast::Subscript& target, const References& stored, bool may_fill_cache) {
    of(*target.index);
    const MaybeValue key = literal(*target.index);
    for (const Reference& owner : of(*target.value).all()) {
      call_method(owner, "__setitem__", {.anywhere = stored});
      call_method(owner, "__delitem__", {});
      if (owner.kind != Kind::Itself) continue;
      const Value& value = owner.value;
      if (value.type_name() == "_Globals")
        change_whole(value);
      else if (value.as<Dict>() && key)
        change(Slot::Kind::Item, value.plain(), *key);
      else if (value.as<Dict>() && may_fill_cache && code_->uses)
        code_->filled.emplace(value.object(), value.plain());
      else
        change_contents(value);
    }
    put_inside(*target.value, stored);
  }

  // What a new container is given can be reached through it.
  void put_inside(const ast::Expr& container, const References& stored) {
    if (const auto* attribute = container.as<ast::Attribute>())
      grow(fields_[attribute->name], stored.held());
    else if (const std::string* name = root_name(container))
      grow(owner(*name).names[*name], stored.held());
  }

  // Names.

  // The innermost code that has `name`, or else the outermost.
  Code& owner(const std::string& name) const {
    Code* code = code_;
    while (code->outer && !is_local(*code, name)) code = code->outer;
    return *code;
  }

  static bool is_local(const Code& code, const std::string& name) {
    if (code.parameters && std::ranges::count(*code.parameters, name, &ast::Parameter::name))
      return true;
    return code.uses && code.uses->bound.contains(name) && !code.uses->globals.contains(name) &&
           !code.uses->nonlocals.contains(name);
  }

  References read(const std::string& name) {
    Code& code = owner(name);
    References result = code.names[name];
    if (is_local(code, name) || !code.frame) return result;
    const auto [found, is_new] = variables_.try_emplace({code.frame, name});
    if (is_new) found->second = if_at_hand([&] { return code.frame->find(name); });
    return result | found->second | assigned_globals_[name];
  }

  void bind(const std::string& name, const References& value) {
    Code& code = owner(name);
    grow(code.names[name], value);
    if (!code_->uses || !code.frame || is_local(code, name)) return;
    if (code_->uses->globals.contains(name)) {
      grow(assigned_globals_[name], value);
      return change(Slot::Kind::Variable, code.frame->module().self(), name);
    }
    Scope* scope = code.closure.get();
    while (scope && !scope->variables.find(name)) scope = scope->parent.get();
    if (scope && code_->uses->nonlocals.contains(name))
      change(Slot::Kind::Variable, scope->self(), name);
  }

  void assign(const ast::Expr& target, const References& value, bool may_fill_cache = false) {
    const auto* tuple = target.as<ast::Tuple>();
    const auto* list = target.as<ast::List>();
    if (const auto* name = target.as<ast::Name>()) bind(name->id, value);
    if (const auto* starred = target.as<ast::Starred>()) assign(*starred->value, value.held());
    if (const auto* attribute = target.as<ast::Attribute>())
      store_attribute(of(*attribute->value), attribute->name, value);
    if (const auto* item = target.as<ast::Subscript>()) store_item(*item, value, may_fill_cache);
    if (tuple || list)
      for (const auto& item : tuple ? tuple->items : list->items) assign(*item, value.parts());
  }

  // Attributes.

  static const Class* class_of(const Reference& object) {
    if (object.kind == Kind::Heir) return object.value.as<Class>();
    const auto* instance = object.kind == Kind::Itself ? object.value.as<Instance>() : nullptr;
    return instance ? &instance->type() : nullptr;
  }

  References bound(const Value& callable, const Reference& receiver) {
    auto* function = callable.as<Function>();
    if (!function || !function->module().is_users) return {};
    Code& code = code_of(*function);
    if (!code.parameters->empty())
      grow(code.names[code.parameters->front().name], References(receiver));
    return References({Kind::Method, callable});
  }

  // The overridden ones too, for `super()`.
  References call_method(const Reference& object, const std::string& name, const Given& given) {
    References result;
    if (const Class* type = class_of(object))
      for (const Class* each : type->lineage())
        if (const Value* member = each->members.find(name))
          result.add(call_each(bound(*member, object), given));
    return result;
  }

  References call_property(const Reference& object, const std::string& name, const char* accessor,
                           const References& stored = {}) {
    const Class* type = class_of(object);
    const Value* member = type ? type->find(name) : nullptr;
    const auto* property = member ? member->as<Instance>() : nullptr;
    const Value* function = property ? property->fields.find(accessor) : nullptr;
    return function ? call_each(bound(*function, object), {.anywhere = stored}) : References();
  }

  References member_of(const Class& type, const Reference& object, const std::string& name) {
    References result;
    for (Class* each : type.lineage()) {
      const Value* member = each->is_native() ? nullptr : each->members.find(name);
      if (!member) continue;
      const auto* wrapper = member->as<Instance>();
      const Value* inner = wrapper ? wrapper->fields.find("__func__") : nullptr;
      if (inner && member->type_name() == "classmethod")
        result.add(bound(*inner, {Kind::Itself, type.lineage()[0]->self()}));
      else if (!inner && member->as<Function>() && class_of(object))
        result.add(bound(*member, object));
      else
        result.add(References(inner ? *inner : *member));
    }
    return result;
  }

  static References container_method(const Value& container, const std::string& name) {
    if (name == "get" || name == "__getitem__") return References({Kind::Getter, container});
    if (name == "pop" || name == "popitem" || name == "setdefault")
      return References({Kind::Taker, container});
    if (std::ranges::count(changing_methods(), name)) return References({Kind::Changer, container});
    return References(container).parts().held();
  }

  References attribute(const Reference& object, const std::string& name) {
    const Value& value = object.value;
    if (object.kind == Kind::Code) return static_cast<Code*>(object.code)->names[name];
    References result;
    if (const Class* type = class_of(object)) {
      result = member_of(*type, object, name) | call_property(object, name, "fget") |
               call_property(object, name, "func") | fields_[name];
    }
    if (object.kind == Kind::Holder) return References(object) | fields_[name];
    if (object.kind != Kind::Itself) return result;
    if (value.as<Opaque>() || (name == "__dict__" && value.as<Instance>()))
      return References(value);
    if (const auto* instance = value.as<Instance>())
      if (const Value* field = instance->fields.find(name)) result.add(References(*field));
    if (const auto* function = value.as<Function>())
      if (const Value* field = function->attributes.find(name)) result.add(References(*field));
    if (const auto* type = value.as<Class>()) result.add(member_of(*type, object, name));
    if (value.as<Sequence>() || value.as<Table>()) result.add(container_method(value, name));
    if (value.type_name() == "_Globals" && std::ranges::count(changing_methods(), name))
      change_whole(value);
    // A folder that is missing from sys.path is an error later.
    auto* module = value.as<Module>();
    if (module && (module->is_users || !module->folders.empty() || module->name() == "os")) {
      const auto [found, is_new] = variables_.try_emplace({module, name});
      if (is_new) found->second = if_at_hand([&] { return module->attribute(in_, name); });
      result.add(found->second);
    }
    return result;
  }

  References attribute(const References& objects, const std::string& name) {
    References result;
    for (const Reference& each : objects.all()) result.add(attribute(each, name));
    return result;
  }

  // Operators, subscripts and loops may call any of these.
  References call_operators(const References& objects, const References& operands) {
    References result;
    for (const Reference& object : objects.all())
      if (const Class* type = class_of(object))
        for (const Class* each : type->lineage())
          for (const auto& [name, member] : each->members.all())
            if (is_operator(name))
              result.add(call_each(bound(member, object), {.anywhere = operands}));
    return result;
  }

  References items_of(const References& iterables) {
    for (const Reference& each : iterables.all())
      if (each.kind == Kind::Itself && each.value.object()->is_iterator())
        change_contents(each.value);
    return (iterables | call_operators(iterables, {})).parts();
  }

  void note_look_up(const References& tables, const ast::Expr& place) {
    for (const Reference& table : tables.all()) {
      if (!table.value.as<Dict>()) continue;
      std::vector<Location>& places = code_->look_ups[table.value.object()];
      if (!std::ranges::count(places, place.location.line, &Location::line))
        places.push_back(place.location);
    }
  }

  // Calls.

  Code& code_of(Function& function) {
    const auto [found, is_new] = codes_.try_emplace({&function, nullptr});
    Code& code = found->second;
    if (!is_new) return code;
    code.closure = function.closure();
    code.frame = &code.own_frame.emplace(in_, function.module(),
                                         make<Scope>(Scope::Kind::Function, function.closure()));
    code.parameters = &function.parameters();
    for (size_t i = 0; i < code.parameters->size(); ++i)
      code.names[(*code.parameters)[i].name] = References(function.defaults[i].value_or(Value()));
    if (const ast::FunctionDef* definition = function.definition()) {
      code.body = definition->body;
      code.uses = &in_.name_uses(definition->body);
    } else {
      code.expr = in_.attribute(function.self(), kLambdaSyntax).as<LambdaSyntax>()->node.body.get();
    }
    return code;
  }

  Code& define(const void* node, const std::vector<ast::Parameter>& parameters) {
    Code& code = codes_[{node, code_}];
    code.outer = code_;
    code.parameters = &parameters;
    for (const ast::Parameter& each : parameters)
      grow(code.names[each.name], of(each.default_value));
    return code;
  }

  References enter(Code& code, const Given& given, size_t taken) {
    // Of a class or a module: whatever is defined in it may run.
    if (!code.parameters) {
      References result({Kind::Code, {}, &code});
      for (const auto& [name, members] : std::map(code.names))
        for (const Reference& member : members.all())
          if (member.kind == Kind::Code && static_cast<Code*>(member.code)->parameters)
            call(member, {.anywhere = given.all()});
      return result;
    }
    for (size_t i = taken; i < code.parameters->size(); ++i) {
      const ast::Parameter& parameter = (*code.parameters)[i];
      References& known = code.names[parameter.name];
      grow(known, parameter.is_variadic() ? given.all().held() : given.anywhere);
      if (parameter.takes_position() && i - taken < given.positional.size())
        grow(known, given.positional[i - taken]);
      if (const auto named = given.keywords.find(parameter.name); named != given.keywords.end())
        grow(known, named->second);
    }
    follow(code);
    return code.result;
  }

  References call_each(const References& callees, const Given& given) {
    References result;
    for (const Reference& each : callees.all()) result.add(call(each, given));
    return result;
  }

  References call_value(const Value& callee, const Given& given) {
    const auto& wrappers = in_.run_order().wrappers;
    if (const auto found = wrappers.find(callee.object()); found != wrappers.end())
      return call_each(References(found->second.second).parts() | References(found->second.second),
                       given);
    if (auto* function = callee.as<Function>(); function && function->module().is_users)
      return enter(code_of(*function), given, 0);
    if (const auto* method = callee.as<Method>()) {
      if (!method->receiver.as<List>() && !method->receiver.as<Table>())
        return call_each(bound(method->function, {Kind::Itself, method->receiver}), given);
      // The library's are called `list_extend` and so on.
      const std::string name = in_.str(in_.attribute(method->function, "__name__"));
      return call_each(container_method(method->receiver, name.substr(name.find('_') + 1)), given);
    }
    if (const auto* type = callee.as<Class>(); type && !type->is_native()) {
      const Reference heir{Kind::Heir, callee};
      for (const char* name : {"__new__", "__init__", "__post_init__"})
        call_method(heir, name, given);
      // A data class has no `__init__` to read.
      if (const Value* fields = type->find("__annotations__"); fields && fields->as<Dict>())
        for (const auto& entry : fields->as<Dict>()->entries())
          grow(fields_[in_.str(entry.first)], given.all());
      return References(heir) | given.all().held();
    }
    if (const auto* instance = callee.as<Instance>()) {
      References result = call_method({Kind::Itself, callee}, "__call__", given);
      // As `torch.nn.Module` calls `forward`.
      if (std::ranges::any_of(instance->type().lineage(),
                              [](const Class* each) { return each->unknown_as.has_value(); }))
        result.add(call_each(any_attribute(References(callee)), given));
      if (const Value* inner = instance->fields.find("func"))
        result.add(call_each(References(*inner),
                             {.anywhere = given.all() | References(callee).parts(true).parts()}));
      return result;
    }
    const auto* foreign = callee.as<Opaque>();
    if (!foreign && !callee.as<Class>())
      if (const References inner =
              if_at_hand([&] { return callee.object()->attribute(in_, "__wrapped__"); });
          !inner.empty())
        return call_each(inner, given);
    References result = call_unseen(foreign, given.all());
    return foreign ? References(callee) : result;
  }

  // The builtins that give one of their arguments' parts, or change the first.
  std::optional<References> call_by_name(const std::string& name, const ast::Call& node,
                                         const Given& given) {
    if (name == "globals" && owner(name).frame)
      return References(in_.attribute(owner(name).frame->module().self(), "__dict__"));
    if (name == "super" && code_->parameters && !code_->parameters->empty())
      return read(code_->parameters->front().name);
    if (given.positional.empty()) return {};
    const References& first = given.positional[0];
    const MaybeValue key = node.args.size() > 1 ? literal(*node.args[1]) : std::nullopt;
    const std::string* text = key ? key->as_str() : nullptr;
    if (name == "getattr" && text) return attribute(first, *text) | given.all().held();
    if (name == "setattr" && text) {
      store_attribute(first, *text, given.positional.back());
      return References();
    }
    if (changes_first_argument(name) && name != "next")
      for (const Reference& each : first.all())
        if (each.kind == Kind::Itself) change_whole(each.value);
    if (name == "getattr") return any_attribute(first);
    if (name == "vars" || name == "cast" || name == "nullcontext") return given.all();
    if (name == "next" || name == "min" || name == "max") return items_of(given.all());
    if (name == "deepcopy" || name == "len" || name == "isinstance" || name == "print")
      return References();
    return {};
  }

  References any_attribute(const References& objects) {
    References result = objects.parts(true);
    for (const Reference& object : objects.all())
      if (const Class* type = class_of(object))
        for (const Class* each : type->lineage())
          for (const auto& [name, member] : each->members.all())
            if (!name.starts_with("__")) result.add(attribute(object, name));
    return result;
  }

  // Expressions.

  References of(const ast::Expr& expr) {
    in_.spend(1);
    in_.check_stack();
    return std::visit([&](const auto& node) { return this->on(node, expr); }, expr.node);
  }
  References of(const ast::ExprPtr& expr) { return expr ? of(*expr) : References(); }
  References of(const ast::Exprs& exprs) {
    References result;
    for (const ast::ExprPtr& each : exprs) result.add(of(each));
    return result;
  }

  using Here = const ast::Expr&;
  template <typename Literal>
  References on(const Literal&, Here) {
    return {};
  }
  References on(const ast::Name& node, Here) { return read(node.id); }
  References on(const ast::Attribute& node, Here) { return attribute(of(node.value), node.name); }
  References on(const ast::FString& node, Here) { return of(node.parts); }
  References on(const ast::FormattedValue& node, Here) { return of(node.value), References(); }
  References on(const ast::Starred& node, Here) { return items_of(of(node.value)); }
  References on(const ast::Unary& node, Here) { return call_operators(of(node.operand), {}); }
  References on(const ast::Logical& node, Here) { return of(node.operands); }
  References on(const ast::Tuple& node, Here) { return of(node.items).held(); }
  References on(const ast::List& node, Here) { return of(node.items).held(); }
  References on(const ast::Set& node, Here) { return of(node.items).held(); }
  References on(const ast::Slice& node, Here) {
    return of(node.lower), of(node.upper), of(node.step), References();
  }
  References on(const ast::Conditional& node, Here) {
    of(node.condition);
    return of(node.if_true) | of(node.if_false);
  }
  References on(const ast::Binary& node, Here) {
    const References both = of(node.left) | of(node.right);
    return call_operators(both, both) | both.parts().held();
  }
  References on(const ast::Compare& node, Here expr) {
    if (node.ops.back() == ast::CompareOp::In || node.ops.back() == ast::CompareOp::NotIn)
      note_look_up(of(node.operands.back()), expr);
    const References all = of(node.operands);
    return call_operators(all, all);
  }
  References on(const ast::NamedExpr& node, Here) {
    References value = of(node.value);
    bind(node.name, value);
    return value;
  }
  References on(const ast::Dict& node, Here) {
    References result;
    for (const ast::DictItem& item : node.items)
      result.add(item.key ? of(item.key) | of(item.value) : of(item.value).parts());
    return result.held();
  }
  References on(const ast::Yield& node, Here) {
    grow(code_->result, (node.is_from ? of(node.value).parts() : of(node.value)).held());
    return {};
  }
  References on(const ast::Lambda& node, Here) {
    Code& code = define(&node, node.parameters);
    code.expr = node.body.get();
    return References({Kind::Code, {}, &code});
  }
  References on(const ast::Comprehension& node, Here) {
    for (const ast::ForClause& clause : node.clauses) {
      assign(*clause.target, items_of(of(clause.iterable)));
      of(clause.conditions);
    }
    return (of(node.element) | of(node.value)).held();
  }

  References on(const ast::Subscript& node, Here expr) {
    const References objects = of(node.value);
    References result = call_operators(objects, of(node.index));
    note_look_up(objects, expr);
    const MaybeValue key = literal(*node.index);
    for (const Reference& each : objects.all()) {
      const auto* dict = each.kind == Kind::Itself ? each.value.as<Dict>() : nullptr;
      const MaybeValue item =
          dict && key && !dict->key_doubt ? dict->find(in_, *key) : std::nullopt;
      if (dict && !item && class_of(each) && class_of(each)->find("__missing__"))
        change_contents(each.value);
      result.add(item ? References(*item) : References(each).parts());
    }
    return node.index->as<ast::Slice>() ? result.held() : result;
  }

  References on(const ast::Call& node, Here expr) {
    const References callees = of(node.callee);
    Given given;
    bool is_shifted = false;
    for (const ast::ExprPtr& each : node.args) {
      is_shifted |= each->as<ast::Starred>() != nullptr;
      (is_shifted ? given.anywhere : given.positional.emplace_back()).add(of(each));
    }
    for (const ast::Keyword& each : node.keywords)
      each.name.empty() ? given.anywhere.add(of(each.value).parts())
                        : given.keywords[each.name].add(of(each.value));
    const auto* name = node.callee->as<ast::Name>();
    const auto* method = node.callee->as<ast::Attribute>();
    if (method && method->name == "get") note_look_up(callees, expr);
    if (method && std::ranges::count(changing_methods(), method->name))
      put_inside(*method->value, given.all() | given.all().parts());
    const std::vector<Reference> known = callees.all();
    const bool is_users = std::ranges::any_of(known, [](const Reference& each) {
      const auto* function = each.value.as<Function>();
      return each.code || (function && function->module().is_users);
    });
    if ((name || method) && !is_users)
      if (auto result = call_by_name(name ? name->id : method->name, node, given)) return *result;
    References result = call_each(callees, given);
    // A method of a new container gives its parts.
    References holders;
    for (const Reference& each : known)
      if (each.kind == Kind::Holder) holders.add(each);
    const bool gives_item =
        method && (method->name == "get" || method->name == "pop" || method->name == "setdefault");
    result.add(gives_item ? holders.parts() : holders);
    return known.empty() ? call_unseen(nullptr, given.all()) : result;
  }

  // Statements.

  void run(const ast::Stmt& statement) {
    std::visit([&](const auto& node) { this->run(node); }, statement.node);
  }
  void run(const ast::Body& body) {
    for (const ast::StmtPtr& each : body) run(*each);
  }

  template <typename Other>
  void run(const Other&) {}
  void run(const ast::ExprStmt& node) { of(node.value); }
  void run(const ast::Return& node) { grow(code_->result, of(node.value)); }
  void run(const ast::Raise& node) { of(node.exception); }
  void run(const ast::Assert& node) { of(node.condition); }
  void run(const ast::If& node) { of(node.condition), run(node.body), run(node.else_body); }
  void run(const ast::While& node) { of(node.condition), run(node.body), run(node.else_body); }
  void run(const ast::AnnAssign& node) {
    if (node.value) assign(*node.target, of(node.value));
  }
  void run(const ast::Delete& node) {
    for (const ast::ExprPtr& target : node.targets) assign(*target, {});
  }
  void run(const ast::Assign& node) {
    // To store what the caller gave is to register it.
    const auto* name = node.value->as<ast::Name>();
    const bool is_given = name && code_->parameters &&
                          std::ranges::count(*code_->parameters, name->id, &ast::Parameter::name);
    const References value = of(node.value);
    for (const ast::ExprPtr& target : node.targets) assign(*target, value, !is_given);
  }
  void run(const ast::AugAssign& node) {
    const References old = of(node.target), value = of(node.value);
    for (const Reference& each : old.all())
      if (each.kind == Kind::Itself && (each.value.as<List>() || each.value.as<Table>()))
        change_contents(each.value);
    assign(*node.target, call_operators(old, value) | value.parts().held());
  }
  void run(const ast::For& node) {
    assign(*node.target, items_of(of(node.iterable)));
    run(node.body), run(node.else_body);
  }
  void run(const ast::With& node) {
    for (const ast::WithItem& item : node.items) {
      const References contexts = of(item.context);
      References entered = contexts.parts();  // As a generator yields it.
      for (const Reference& each : contexts.all())
        entered.add(call_method(each, "__enter__", {}) | call_method(each, "__exit__", {}));
      if (item.target) assign(*item.target, entered);
    }
    run(node.body);
  }
  void run(const ast::Try& node) {
    run(node.body), run(node.else_body), run(node.finally_body);
    for (const ast::Handler& handler : node.handlers) run(handler.body);
  }
  void run(const ast::Match& node) {
    References subject = of(node.subject);
    subject.add(subject.parts(true));
    for (const ast::Case& each : node.cases) {
      for (const std::string& name : find_name_uses(*each.pattern).bound) bind(name, subject);
      of(each.guard), run(each.body);
    }
  }

  void bind_decorated(const std::string& name, const ast::Exprs& decorators, Code& code) {
    References value({Kind::Code, {}, &code});
    for (size_t i = decorators.size(); i-- > 0;) {
      // tirc's own decorators only wrap or trace.
      for (const Reference& each : of(decorators[i]).all()) {
        const auto* function = each.value.as<Function>();
        const auto* foreign = each.value.as<Opaque>();
        if (foreign ? may_call_at_once(in_, *foreign)
                    : each.code || each.kind == Kind::Heir || each.value.as<Instance>() ||
                          (function && function->module().is_users))
          value.add(call(each, {.positional = {value}}));
      }
    }
    bind(name, value);
  }
  void run(const ast::FunctionDef& node) {
    Code& code = define(&node, node.parameters);
    code.body = node.body;
    code.uses = &in_.name_uses(node.body);
    bind_decorated(node.name, node.decorators, code);
  }
  void run(const ast::ClassDef& node) {
    Code& code = codes_[{&node, code_}];
    code.outer = code_;
    code.body = node.body;
    code.uses = &in_.name_uses(node.body);
    for (const Reference& base : of(node.bases).all())
      if (const auto* type = base.kind == Kind::Itself ? base.value.as<Class>() : nullptr)
        if (const Value* hook = type->find("__init_subclass__")) call_each(bound(*hook, base), {});
    follow(code);
    bind_decorated(node.name, node.decorators, code);
  }

  // A module that has not run yet is more code to follow.
  References imported(const std::string& dotted_name, int level) {
    Code* outermost = code_;
    while (outermost->outer) outermost = outermost->outer;
    Module* module = nullptr;
    if_at_hand([&] {
      module = in_.importer().find(dotted_name, level, *outermost_module(*outermost));
      return Value();
    });
    if (!module) {
      const auto [found, is_new] = unknown_modules_.try_emplace(dotted_name);
      if (is_new) found->second = make<Opaque>(dotted_name, Location());
      return References(found->second);
    }
    if (!module->is_users || module->top_level->has_started()) return References(module->self());
    Code& code = codes_[{module, nullptr}];
    unstarted_[&code] = module;
    code.body = module->tree()->body;
    follow(code);
    return References({Kind::Code, {}, &code});
  }
  Module* outermost_module(Code& code) {
    return code.frame ? &code.frame->module() : unstarted_.at(&code);
  }
  void run(const ast::Import& node) {
    for (const ast::ImportedName& each : node.names) {
      const References module = imported(each.name, 0);
      const std::string top = each.name.substr(0, each.name.find('.'));
      each.alias.empty() ? bind(top, imported(top, 0)) : bind(each.alias, module);
    }
  }
  void run(const ast::ImportFrom& node) {
    const References module = imported(node.module, node.level);
    for (const ast::ImportedName& each : node.names)
      bind(each.alias.empty() ? each.name : each.alias, attribute(module, each.name));
  }

  Interpreter& in_;
  Code* code_ = nullptr;
  int round_ = 0;
  bool has_grown_ = false;
  std::map<std::pair<const void*, const Code*>, Code> codes_;
  std::map<const Code*, Module*> unstarted_;
  std::map<std::string, Value> unknown_modules_;
  std::map<std::pair<const void*, std::string>, References> variables_;  // As they are now.
  std::map<std::string, References> assigned_globals_;
  std::map<std::string, References> fields_;  // What is stored under a name, in any object.
  std::set<const Object*> calling_;
  std::map<std::tuple<const Object*, Slot::Kind, std::string>, Slot> slots_;
};

}  // namespace

void PossibleChanges::doubt(Interpreter& in, const Diagnostic& error) const {
  for (const auto& [table, look_ups] : caches) {
    auto& doubt = table.as<Table>()->key_doubt;
    if (!doubt) doubt = std::make_shared<const Table::KeyDoubt>(error, look_ups);
  }
  for (const Slot& slot : slots) {
    auto* table = slot.kind == Slot::Kind::Item ? slot.holder.as<Table>() : nullptr;
    if (table && !table->key_doubt && !table->find(in, slot.key))
      table->key_doubt = std::make_shared<const Table::KeyDoubt>(error, std::vector<Location>());
    slot.doubt(in, error);
  }
}

PossibleChanges possible_changes(Frame& frame, std::span<const ast::StmtPtr> statements) {
  Follower follower(frame.interpreter());
  Code& code = follower.root(frame);
  code.body = statements;
  return follower.settle([&] { follower.follow(code); });
}

PossibleChanges possible_changes(Frame& frame, const ast::Expr& expr) {
  Follower follower(frame.interpreter());
  Code& code = follower.root(frame);
  code.expr = &expr;
  return follower.settle([&] { follower.follow(code); });
}

PossibleChanges possible_changes(Interpreter& in, const Value& callee, const Values& arguments) {
  Follower follower(in);
  Given given;
  for (const Value& each : arguments) given.anywhere.add(References(each));
  return follower.settle([&] { follower.call({Kind::Itself, callee}, given); });
}

void note_wrapper(Interpreter& in, const Value& wrapper, const Value& function) {
  in.run_order().wrappers[wrapper.object()] = {wrapper, function};
}

}  // namespace tirc::eval
