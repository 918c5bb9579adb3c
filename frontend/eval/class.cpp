#include "frontend/eval/class.h"

#include <algorithm>

#include "frontend/eval/interpreter.h"
#include "frontend/eval/journal.h"
#include "frontend/eval/module.h"
#include "frontend/eval/name_uses.h"
#include "frontend/eval/objects.h"
#include "frontend/eval/possible_changes.h"
#include "frontend/eval/usual_packages.h"

namespace tirc::eval {
namespace {

constexpr size_t kLargeNamespace = 32;
constexpr size_t kMostAncestors = 200;

using Lineage = std::vector<Class*>;

// The prefixes under which library/_methods.py defines a builtin type's methods.
std::vector<std::string> method_prefixes(const std::string& type) {
  if (type == "int" || type == "float") return {type};
  if (type == "tuple" || type == "range") return {"sequence", "container"};
  if (type == "list") return {type, "sequence", "mutable", "container"};
  if (type == "dict") return {type, "mutable", "container"};
  if (type == "set") return {type, "frozenset", "container"};
  if (type == "str" || type == "frozenset") return {type, "container"};
  return {};
}

class Super final : public Object {
 public:
  Super(Value after, Value receiver) : after_(std::move(after)), receiver_(std::move(receiver)) {}
  std::string type_name() const override { return "super"; }

  MaybeValue attribute(Interpreter& in, const std::string& name) override {
    Class* receiving_class = receiver_.as<Class>();
    Class& type = receiving_class ? *receiving_class : in.type_of(receiver_);
    const MaybeValue member = find_member(in, type, name, after_.as<Class>());
    if (!member) return {};
    if (name == "__init_subclass__") return bound_method(*member, receiver_);
    return bind_member(in, *member, receiving_class ? nullptr : &receiver_, type);
  }

 private:
  Value after_;
  Value receiver_;
};

// The hooks that make up for metaclasses are plain functions that get the class first.
MaybeValue call_class_hook(Interpreter& in, Class& type, std::string_view name, Values arguments) {
  const Value* hook = type.find(name);
  if (!hook) return {};
  arguments.insert(arguments.begin(), type.self());
  return in.call(Value(*hook), {std::move(arguments)});
}

// The names such as `__x` that a class defines, or that its methods store to.
Names private_names(Interpreter& in, const Class& type) {
  Names names;
  for (const auto& [name, member] : type.members.all()) {
    names.insert(name);
    const auto* method = member.as<Function>();
    if (!method || !method->definition() || !method->module().is_users) continue;
    for (const Change& change : in.name_uses(method->definition()->body).changes)
      if (change.is_store && change.place->as<ast::Attribute>())
        names.insert(change.place->as<ast::Attribute>()->name);
  }
  std::erase_if(names, [](const std::string& name) {
    return !name.starts_with("__") || name.ends_with("__");
  });
  return names;
}

// The methods that the unknown `base` of `type` may call.
Value hooks_of(Interpreter& in, const Class& type, const Value& base) {
  Values hooks;
  if (base.type_name().ends_with("Thread") || may_call_at_once(in, *base.as<Opaque>()))
    for (const Class* each : type.lineage())
      for (const auto& [name, member] : each->members.all())
        if (member.as<Function>() && !name.starts_with("__")) hooks.push_back(member);
  return Value::tuple(std::move(hooks));
}

// Such a class would quietly mean something else than in CPython.
void refuse_unsupported(Interpreter& in, const Class& type) {
  if (type.members.find("__getattribute__"))
    in.fail("`__getattribute__` is not supported; use `__getattr__` or a property");
  Names seen;
  for (const Class* each : type.lineage())
    for (const std::string& name : private_names(in, *each))
      if (!seen.insert(name).second)
        in.fail(fmt::format("two classes of `{}` have the private name `{}`; rename one",
                            type.name(), name));
}

}  // namespace

size_t Namespace::position(std::string_view name) const {
  if (all_.size() > kLargeNamespace) {
    const auto found = positions_.find(name);
    return found == positions_.end() ? all_.size() : found->second;
  }
  size_t i = 0;
  while (i < all_.size() && all_[i].first != name) ++i;
  return i;
}

const Value* Namespace::find(std::string_view name) const {
  const size_t i = position(name);
  return i < all_.size() ? &all_[i].second : nullptr;
}

void Namespace::set(const std::string& name, Value value) {
  if (const size_t i = position(name); i < all_.size()) {
    all_[i].second = std::move(value);
    return;
  }
  all_.emplace_back(name, std::move(value));
  if (all_.size() > kLargeNamespace)
    for (size_t i = positions_.size(); i < all_.size(); ++i) positions_.emplace(all_[i].first, i);
}

bool Namespace::erase(std::string_view name) {
  if (!find(name)) return false;
  if (all_.back().first == name) {
    positions_.erase(all_.back().first);
    all_.pop_back();
    return true;
  }
  NamedValues old = std::move(all_);
  clear();
  for (auto& [each, value] : old)
    if (each != name) set(each, std::move(value));
  return true;
}

void Namespace::clear() {
  all_.clear();
  positions_.clear();
}

Value Namespace::to_dict(Interpreter& in) const {
  auto dict = make<Dict>();
  for (const auto& [name, value] : all_) dict->set(in, name, value);
  return dict;
}

Class::Class(std::string name, Class* base, bool is_native)
    : name_(std::move(name)), is_native_(is_native), lineage_{this} {
  if (!base) return;
  bases_.push_back(base->self());
  lineage_.insert(lineage_.end(), base->lineage_.begin(), base->lineage_.end());
}

std::shared_ptr<Class> Class::create(Interpreter& in, std::string name, const Values& bases,
                                     Namespace members, const NamedValues& keywords) {
  constexpr int kStepsPerClass = 100;
  in.spend(kStepsPerClass);
  auto type = make<Class>(std::move(name), nullptr, false);
  in.track(*type);
  type->bases_ = bases.empty() ? Values{in.native_type("object").self()} : bases;
  for (const Value& base : bases)
    if (!base.as<Class>()) in.wrong_type(base, "a base", "a class");
  type->linearize(in);
  type->members = std::move(members);
  refuse_unsupported(in, *type);
  for (const auto& [member_name, member] : NamedValues(type->members.all()))
    if (auto* descriptor = member.as<Instance>())
      descriptor->call_special(in, "__set_name__", {type, member_name});
  in.call(Value(*type->find("__init_subclass__", type.get())), {{type}, keywords});
  return type;
}

std::shared_ptr<Class> Class::unknown(Interpreter& in, const Value& opaque) {
  auto type = create(in, opaque.type_name(), {}, {});
  type->unknown_as = opaque;
  for (const char* name : {"__init__", "__init_subclass__"})
    type->members.set(name, in.attribute(opaque, name));
  return type;
}

// C3: a class comes before its bases, and bases keep their order.
void Class::linearize(Interpreter& in) {
  std::vector<Lineage> pending;
  Lineage direct;
  for (const Value& base : bases_) {
    pending.push_back(base.as<Class>()->lineage_);
    direct.push_back(base.as<Class>());
  }
  pending.push_back(std::move(direct));
  const auto can_come_next = [&](const Lineage& candidate) {
    return std::none_of(pending.begin(), pending.end(), [&](const Lineage& other) {
      return std::find(other.begin() + 1, other.end(), candidate[0]) != other.end();
    });
  };
  while (!pending.empty()) {
    in.spend(pending.size());
    if (lineage_.size() > kMostAncestors)
      in.fail(fmt::format("a class cannot have more than {} ancestors", kMostAncestors));
    const auto next = std::find_if(pending.begin(), pending.end(), can_come_next);
    if (next == pending.end())
      in.raise("TypeError", fmt::format("the bases of '{}' have no consistent order", name_));
    lineage_.push_back(next->front());
    for (Lineage& each : pending) std::erase(each, lineage_.back());
    std::erase(pending, Lineage());
  }
}

bool Class::is_subclass_of(const Class& other) const {
  return std::find(lineage_.begin(), lineage_.end(), &other) != lineage_.end();
}

const Value* Class::find(std::string_view name, const Class* after) const {
  for (const Class* each : lineage_) {
    if (!after)
      if (const Value* member = each->members.find(name)) return member;
    if (each == after) after = nullptr;
  }
  return nullptr;
}

MaybeValue Class::attribute(Interpreter& in, const std::string& name) {
  if (name == "__name__" || name == "__qualname__") return name_;
  if (name == "__dict__") return members.to_dict(in);
  if (name == "__bases__") return Value::tuple(bases_);
  if (name == "__mro__") {
    Values all;
    for (Class* each : lineage_) all.push_back(each->self());
    return Value::tuple(std::move(all));
  }
  const MaybeValue member = find_member(in, *this, name);
  return member ? bind_member(in, *member, nullptr, *this) : member;
}

bool Class::set_attribute(Interpreter& in, const std::string& name, const Value& value) {
  if (is_native_) return false;
  in.journal().will_change(*this, name);
  members.set(name, value);
  return true;
}

MaybeValue Class::call(Interpreter& in, const Arguments& arguments) {
  if (!constructor.is_none()) return in.call(constructor, arguments);
  if (is_native_ && !bases_.empty()) return {};
  // An unknown base may make anything of the arguments.
  if (const Value* initialize = find("__init__"); initialize && initialize->as<Opaque>()) {
    Arguments all = arguments;
    for (const Class* each : lineage_)
      if (each->unknown_as) all.positional.push_back(hooks_of(in, *this, *each->unknown_as));
    return in.call(*initialize, all);
  }
  Value result = in.call(bound_method(attribute(in, "__new__").value(), self()), arguments);
  if (const auto* instance = result.as<Instance>();
      instance && instance->type().is_subclass_of(*this))
    in.call(bind_member(in, Value(*instance->type().find("__init__")), &result, *this), arguments);
  return result;
}

MaybeValue Class::item(Interpreter& in, const Value& index) {
  if (is_native_ && !find("__class_getitem__")) return self();  // As in `list[int]`.
  const Value* hook = find("__class_getitem__");
  if (hook && hook->as<Instance>()) return in.call_method(self(), "__class_getitem__", {index});
  return call_class_hook(in, *this, "__class_getitem__", {index});
}

std::optional<int64_t> Class::length(Interpreter& in) {
  if (!find("__class_iter__")) return {};
  return in.to_values(self()).size();
}

// `int | None` is only ever an annotation or an argument of isinstance(), where a tuple will do.
MaybeValue Class::binary(Interpreter&, ast::BinaryOp op, const Value& other, bool) {
  if (op != ast::BinaryOp::BitOr) return {};
  return Value::tuple({self(), other});
}

bool Class::truth(Interpreter&) { return true; }

MaybeValue Class::iterate(Interpreter& in) {
  return call_class_hook(in, *this, "__class_iter__", {});
}

std::string Class::repr(Interpreter&) { return fmt::format("<class '{}'>", name_); }

void Class::drop_references() {
  members.clear();
  constructor = {};
}

Value bind_member(Interpreter& in, const Value& member, const Value* instance, Class& type) {
  if (auto* descriptor = member.as<Instance>(); descriptor && descriptor->type().find("__get__"))
    return descriptor->call_special(in, "__get__", {instance ? *instance : Value(), type.self()})
        .value();
  if (instance && member.object() && member.object()->binds_self())
    return bound_method(member, *instance);
  return member;
}

MaybeValue find_member(Interpreter& in, const Class& type, const std::string& name,
                       const Class* after) {
  if (const Value* member = type.find(name, after)) return *member;
  for (const Class* each : type.lineage()) {
    if (each->unknown_as && !name.starts_with("__") && !type.find("__getattr__")) {
      Value unknown = in.attribute(*each->unknown_as, name);
      note_wrapper(in, unknown, hooks_of(in, type, *each->unknown_as));
      return unknown;
    }
    if (!each->is_native()) continue;
    for (const std::string& prefix : method_prefixes(each->name()))
      if (MaybeValue method =
              in.find_module("_methods")->find(in, fmt::format("{}_{}", prefix, name)))
        return method;
  }
  return {};
}

Value make_super(Interpreter& in, const Value& type, const Value& receiver) {
  if (!type.as<Class>()) in.wrong_type(type, "super()'s first argument", "a class");
  return make<Super>(type, receiver);
}

}  // namespace tirc::eval
