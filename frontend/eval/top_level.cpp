#include "frontend/eval/top_level.h"

#include <algorithm>

#include "frontend/eval/at_exit.h"
#include "frontend/eval/frame.h"
#include "frontend/eval/interpreter.h"
#include "frontend/eval/module.h"
#include "frontend/eval/objects.h"

namespace tirc::eval {
namespace {

// From this depth of demands on, statements run in order instead, to spare the stack.
constexpr int kDeepDemand = 48;

// For work that is only a precaution. A statement keeps its error for whoever needs it.
template <typename Action>
bool succeeds(Action action) {
  try {
    action();
    return true;
  } catch (const CompileError&) {
    return false;
  }
}

void add_all(Names& names, const Names& more) { names.insert(more.begin(), more.end()); }

bool is_main_guard(const ast::Stmt& statement) {
  const auto* branch = statement.as<ast::If>();
  const auto* test = branch ? branch->condition->as<ast::Compare>() : nullptr;
  if (!test || !branch->else_body.empty() || test->ops != std::vector{ast::CompareOp::Eq})
    return false;
  const auto* name = test->operands[0]->as<ast::Name>();
  const auto* text = test->operands[1]->as<ast::StringLiteral>();
  return name && text && name->id == "__name__" && text->value == "__main__";
}

// The objects in and under `value` that Python code can change.
std::set<const Object*> changeable_parts(Interpreter& in, const Value& value) {
  std::set<const Object*> seen;
  std::set<const Object*> parts;
  for (Values pending{value}; !pending.empty();) {
    const Value each = std::move(pending.back());
    pending.pop_back();
    in.spend(1);
    if (!each.object() || !seen.insert(each.object()).second) continue;
    const auto* instance = each.as<Instance>();
    const auto* table = each.as<Table>();
    const auto* type = each.as<Class>();
    if (instance || table || each.as<List>() || each.as<Function>() ||
        (type && !type->is_native()) || each.object()->is_iterator())
      parts.insert(each.object());
    if (const Values* items = each.as_sequence())
      pending.insert(pending.end(), items->begin(), items->end());
    if (table)
      for (const auto& entry : table->entries()) pending.push_back(entry.second);
    if (instance)
      for (const auto& field : instance->fields.all()) pending.push_back(field.second);
  }
  return parts;
}

bool is_changeable(Interpreter& in, const Value& value) {
  return value.as<List>() || value.as<Table>() || !changeable_parts(in, value).empty();
}

std::vector<Class*> classes_of(const Value& value) {
  const auto* instance = value.as<Instance>();
  const Class* type = instance ? &instance->type() : value.as<Class>();
  return type ? type->lineage() : std::vector<Class*>();
}

// Whether a change of `b` may be seen through `a`.
bool shows_changes_of(Interpreter& in, const Value& a, const Value& b) {
  if (a.is(b)) return true;
  for (const Class* type : classes_of(a))
    if (b.object() == type) return true;
  const auto parts = changeable_parts(in, a);
  for (const Object* part : changeable_parts(in, b))
    if (parts.contains(part)) return true;
  return false;
}

const Function* users_function(const Value& callee) {
  const auto* method = callee.as<Method>();
  const auto* function = (method ? method->function : callee).as<Function>();
  return function && function->definition() && function->module().is_users ? function : nullptr;
}

}  // namespace

// Puts the module at the time of one of its statements.
class TopLevel::Moment {
 public:
  Moment(TopLevel& top, size_t time)
      : top_(top),
        activation_(top.in_, "", top.module_),
        at_(top.in_, top.tree_.body[time]->location),
        before_(std::exchange(top.now_, time)) {
    ++top_.depth_;
  }
  Moment(const Moment&) = delete;
  ~Moment() {
    top_.now_ = before_;
    --top_.depth_;
  }

 private:
  TopLevel& top_;
  Interpreter::Activation activation_;
  Interpreter::At at_;
  size_t before_;
};

TopLevel::TopLevel(Interpreter& in, Module& module, ast::Module tree)
    : in_(in),
      module_(module),
      tree_(std::move(tree)),
      statements_(tree_.body.size()),
      now_(tree_.body.size()) {
  analyze();
}

void TopLevel::analyze() {
  for (size_t time = 0; time < statements_.size(); ++time) {
    if (is_main_guard(*tree_.body[time])) continue;
    NameUses& uses = statements_[time].uses = find_name_uses(*tree_.body[time]);
    for (const std::string& name : uses.imported) variables_[name].is_imported = true;
    if (module_.is_users) {
      for (const auto& [name, function] : uses.definitions)
        variables_[name].functions.insert(function);
      add_effects_of_calls(uses);
    }
    for (const std::string& name : uses.bound) variables_[name].binders.push_back(time);
    if (uses.has_star_import) star_imports_.push_back(time);
    if (!module_.is_users) continue;
    if (!uses.bound.empty() || !uses.changes.empty())
      for (const std::string& name : uses.read) variables_[name].readers.push_back(time);
    for (const Change& change : uses.changes)
      variables_[change.name].changes.emplace_back(time, &change);
    for (const auto& [a, b] : uses.aliases) {
      if (a == b) continue;
      variables_[a].aliases.push_back(b);
      variables_[b].aliases.push_back(a);
    }
  }
}

const Effects& TopLevel::effects_of(const ast::FunctionDef& function) {
  const auto [entry, is_new] = effects_.try_emplace(&function);
  if (is_new) entry->second = find_effects(function);
  return entry->second;
}

// The module's functions under `names`, and those that they lead to by `link`.
std::vector<const ast::FunctionDef*> TopLevel::functions_reached(Names names,
                                                                 Names Effects::* link) {
  std::vector<const ast::FunctionDef*> reached;
  for (std::vector<std::string> pending(names.begin(), names.end()); !pending.empty();) {
    const Variable& variable = variables_[pending.back()];
    pending.pop_back();
    for (const ast::FunctionDef* function : variable.functions) {
      reached.push_back(function);
      for (const std::string& name : effects_of(*function).*link)
        if (names.insert(name).second) pending.push_back(name);
    }
  }
  return reached;
}

// A statement is taken to call every function that it mentions, and those that they mention.
void TopLevel::add_effects_of_calls(NameUses& uses) {
  Names called;
  for (const ast::Expr* callee : uses.called_for_effect) called.insert(*root_name(*callee));
  Names changed_on_purpose;
  for (const auto* function : functions_reached(called, &Effects::called_for_effect))
    add_all(changed_on_purpose, effects_of(*function).changed);
  const Names own_names = uses.bound;
  Names changed;
  for (const auto* function : functions_reached(uses.read, &Effects::read)) {
    const Effects& effects = effects_of(*function);
    add_all(uses.read, effects.read);
    add_all(uses.bound, effects.rebound);
    add_all(changed, effects.changed);
    // The statement may have put the function, or one made by it, under another name.
    if (!effects.rebound.empty())
      for (const std::string& name : own_names) variables_[name].functions.insert(function);
  }
  for (const std::string& name : changed)
    if (!variables_[name].is_imported)
      uses.changes.push_back(
          {.name = name, .is_purpose = changed_on_purpose.contains(name), .is_direct = false});
  for (const auto& [name, function] : uses.definitions)
    if (!function->decorators.empty()) add_all(uses.read, effects_of(*function).read);
}

bool TopLevel::changes_own_module(const Value& callee) {
  const Function* function = users_function(callee);
  if (!function || !function->module().top_level) return false;
  TopLevel& owner = *function->module().top_level;
  const Effects& effects = owner.effects_of(*function->definition());
  if (!effects.rebound.empty() || (callee.as<Method>() && effects.changes_receiver)) return true;
  return std::any_of(effects.changed.begin(), effects.changed.end(), [&](const std::string& name) {
    const auto variable = owner.variables_.find(name);
    return variable != owner.variables_.end() && !variable->second.binders.empty() &&
           !variable->second.is_imported;
  });
}

// No name of this module leads to a statement that changes another module, such as
// `sys.path.append(...)`, `config.TILE = 64` or an imported `@register`. So these run first.
void TopLevel::run_outward_statements() {
  const auto is_imported = [&](const std::string& name) { return variables_[name].is_imported; };
  for (size_t time = 0; time < statements_.size(); ++time) {
    const NameUses& uses = statements_[time].uses;
    bool is_outward = false;
    for (const Change& change : uses.changes) {
      if (change.callee || !change.is_purpose || !is_imported(change.name)) continue;
      is_outward = true;
      if (change.name != "sys") preserve_readers(change.name, time);
    }
    for (const ast::Expr* callee : uses.called_for_effect) {
      if (is_outward || !is_imported(*root_name(*callee))) continue;
      const Moment moment(*this, time);
      succeeds(
          [&] { is_outward = changes_own_module(Frame(in_, module_, nullptr).evaluate(*callee)); });
    }
    if (is_outward) succeeds([&] { run(time); });
  }
}

void TopLevel::run(size_t time) {
  Statement& statement = statements_[time];
  if (statement.error) std::rethrow_exception(statement.error);
  if (statement.has_run) return;
  if (depth_ == kDeepDemand) run_dependencies_first(time);
  if (module_.is_users)
    for (const Change& change : statement.uses.changes)
      if (has_unrun_reader(change.name, time) && takes_effect(change, time, nullptr))
        preserve_readers(change.name, time);
  statement.has_run = true;
  try {
    const Moment moment(*this, time);
    Frame(in_, module_, nullptr).execute(*tree_.body[time]);
  } catch (const CompileError&) {
    statement.error = std::current_exception();
    throw;
  }
}

void TopLevel::run_dependencies_first(size_t time) {
  std::set<size_t> needed{time};
  for (auto each = needed.end(); each != needed.begin();) {
    --each;
    for (const std::string& name : statements_[*each].uses.read) {
      const std::vector<size_t>& binders = variables_[name].binders;
      const auto after = std::lower_bound(binders.begin(), binders.end(), *each);
      if (after != binders.begin()) needed.insert(after[-1]);
    }
  }
  needed.erase(time);
  const Moment moment(*this, time);
  for (const size_t each : needed) succeeds([&] { run(each); });
}

MaybeValue TopLevel::find(const std::string& name) {
  if (!std::exchange(has_started_, true) && module_.is_users) run_outward_statements();
  Variable& variable = variables_[name];
  const auto last_before = [](const std::vector<size_t>& times, size_t time) -> int64_t {
    const auto after = std::lower_bound(times.begin(), times.end(), time);
    return after == times.begin() ? -1 : after[-1];
  };
  // A binding may be conditional, so running its statement need not give a version.
  for (int64_t time = now_; time >= 0;) {
    if (time != now_) run(time);
    if (variable.versions.contains(time)) return read(name, time);
    if (MaybeValue value = find_in_stars(name, time)) return value;
    time = std::max(last_before(variable.binders, time), last_before(star_imports_, time));
  }
  return {};
}

MaybeValue TopLevel::find_in_stars(const std::string& name, size_t time) {
  if (time == statements_.size() || statements_[time].stars.empty()) return {};
  const Values stars = std::exchange(statements_[time].stars, {});  // Imports may form a circle.
  const AtExit restore([&] { statements_[time].stars = stars; });
  for (const Value& star : stars)
    if (auto* source = star.as<Module>())
      if (MaybeValue found = source->exported(in_, name)) return found;
  return {};
}

MaybeValue TopLevel::foreign_star_name(const std::string& name) const {
  for (const size_t time : star_imports_)
    for (const Value& star : statements_[time].stars)
      if (star.as<Opaque>()) return in_.attribute(star, name);
  return {};
}

MaybeValue TopLevel::read(const std::string& name, size_t time) {
  auto& versions = variables_[name].versions;
  if (versions[time].compute) {
    // Meanwhile the name is unbound, for `from . import name` in a package.
    const std::function<Value()> compute = std::exchange(versions[time].compute, nullptr);
    try {
      const Moment moment(*this, time);
      versions[time].value = compute();
    } catch (const CompileError&) {
      versions[time].compute = compute;
      throw;
    }
  }
  Version& version = versions[time];
  if (version.value && version.settled < now_ && module_.is_users) settle(name, version);
  return version.value;
}

// Runs the statements since the version's binding that change its object, under whatever name.
void TopLevel::settle(const std::string& name, Version& version) {
  const Value value = *version.value;
  if (!is_changeable(in_, value)) {
    version.settled = statements_.size();
    return;
  }
  std::multimap<size_t, const Change*> changes;
  Names seen{name};
  for (const Class* type : classes_of(value)) seen.insert(type->name());
  for (std::vector<std::string> pending(seen.begin(), seen.end()); !pending.empty();) {
    const Variable& variable = variables_[pending.back()];
    pending.pop_back();
    const auto is_past = [&](const auto& change) { return change.first < version.settled; };
    auto change = std::partition_point(variable.changes.begin(), variable.changes.end(), is_past);
    for (; change != variable.changes.end() && change->first < now_; ++change)
      changes.insert(*change);
    for (const std::string& alias : variable.aliases)
      if (seen.insert(alias).second) pending.push_back(alias);
  }
  for (const auto& [time, change] : changes) {
    version.settled = std::max(version.settled, time);
    const Statement& statement = statements_[time];
    if ((statement.has_run && !statement.error) || !takes_effect(*change, time, &value)) continue;
    preserve_readers(name, time);
    // A function that was called for its result has changed a cache, if anything.
    if (!change->is_purpose && !change->is_direct)
      succeeds([&, at = time] { run(at); });
    else
      run(time);
  }
  version.settled = std::max(version.settled, now_);
}

// Whether the change, made at `time`, alters an object: a part of `on`, if that is given.
bool TopLevel::takes_effect(const Change& change, size_t time, const Value* on) {
  const Moment moment(*this, time);
  bool result = false;
  succeeds([&] {
    if (change.callee) {
      const Value callee = Frame(in_, module_, nullptr).evaluate(*change.callee);
      const Function* function = users_function(callee);
      if (!function) return;
      const Effects& effects = effects_of(*function->definition());
      if (change.is_receiver ? !callee.as<Method>() || !effects.changes_receiver
                             : !effects.changes_arguments)
        return;
    }
    // A name that the statement itself binds, such as a loop's, holds what it was taken from.
    Names names{change.name};
    for (const auto& [alias, source] : statements_[time].uses.aliases)
      if (names.contains(alias) && statements_[time].uses.bound.contains(alias))
        names.insert(source);
    for (const std::string& name : names)
      if (const MaybeValue target = find(name))
        result |= on ? shows_changes_of(in_, *on, *target) : is_changeable(in_, *target);
  });
  return result;
}

bool TopLevel::has_unrun_reader(const std::string& name, size_t time) {
  Variable& variable = variables_[name];
  for (size_t& next = variable.readers_run; next < variable.readers.size(); ++next)
    if (!statements_[variable.readers[next]].has_run) return variable.readers[next] < time;
  return false;
}

// A change cannot be undone, so earlier statements that see the object must run before it.
void TopLevel::preserve_readers(const std::string& name, size_t time) {
  Variable& variable = variables_[name];
  while (has_unrun_reader(name, time))
    succeeds([&] { run(variable.readers[variable.readers_run++]); });
}

void TopLevel::set(const std::string& name, MaybeValue value) {
  // A function may be called in a way that the syntax does not show.
  std::vector<size_t>& binders = variables_[name].binders;
  const auto place = std::lower_bound(binders.begin(), binders.end(), now_);
  if (place == binders.end() || *place != now_) binders.insert(place, now_);
  variables_[name].versions[now_] = {.value = std::move(value), .settled = now_ + 1};
}

void TopLevel::set_later(const std::string& name, std::function<Value()> compute) {
  variables_[name].versions[now_] = {.compute = std::move(compute), .settled = now_ + 1};
}

void TopLevel::add_star(const Value& module) {
  Values& stars = statements_[now_].stars;
  stars.insert(stars.begin(), module);  // The latest wins.
}

void TopLevel::drop_references() {
  variables_.clear();
  statements_.clear();
}

}  // namespace tirc::eval
