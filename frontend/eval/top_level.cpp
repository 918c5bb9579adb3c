#include "frontend/eval/top_level.h"

#include <algorithm>

#include "frontend/eval/at_exit.h"
#include "frontend/eval/frame.h"
#include "frontend/eval/importer.h"
#include "frontend/eval/interpreter.h"
#include "frontend/eval/module.h"
#include "frontend/eval/objects.h"
#include "frontend/eval/possible_changes.h"

namespace tirc::eval {
namespace {

// From this depth of demands on, statements run in order instead, to spare the stack.
constexpr int kDeepDemand = 48;

// For work that is only a precaution. A statement keeps its error for whoever needs it.
template <typename Action>
bool succeeds(const Action& action) {
  try {
    action();
    return true;
  } catch (const CompileError&) {
    return false;
  }
}

bool is_main_guard(const ast::Stmt& statement) {
  const auto* branch = statement.as<ast::If>();
  const auto* test = branch ? branch->condition->as<ast::Compare>() : nullptr;
  if (!test || !branch->else_body.empty() || test->ops != std::vector{ast::CompareOp::Eq})
    return false;
  const auto* name = test->operands[0]->as<ast::Name>();
  const auto* text = test->operands[1]->as<ast::StringLiteral>();
  return name && text && name->id == "__name__" && text->value == "__main__";
}

Diagnostic diagnostic_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const CompileError& caught) {
    return caught.diagnostic;
  }
}

// The names that a statement binds, other than modules, functions and classes.
Names constants_of(const NameUses& uses) {
  Names names = uses.definitions.empty() ? uses.bound : Names();
  std::erase_if(names, [&](const std::string& name) { return uses.imported.contains(name); });
  return names;
}

// Whether `error` is the statement's own `assert` or `if ...: raise`.
bool is_failed_check(const ast::Stmt& statement, const std::exception_ptr& error) {
  const auto* branch = statement.as<ast::If>();
  const ast::Stmt& check = branch ? *branch->body.back() : statement;
  if (!error || !(check.as<ast::Assert>() || check.as<ast::Raise>())) return false;
  const Location at = diagnostic_of(error).location;
  return at.file == check.location.file && at.line == check.location.line &&
         at.column == check.location.column;
}

}  // namespace

// Puts the module at the time of one of its statements.
class TopLevel::Moment {
 public:
  Moment(TopLevel& top, size_t time)
      : top_(top),
        pause_(top.in_),
        activation_(top.in_, "", top.module_),
        at_(top.in_, top.tree_.body[time]->location),
        before_(std::exchange(top.now_, time)),
        import_guards_(std::exchange(top.in_.import_guards, 0)),
        unknown_imports_(top.in_.run_order().unknown_imports),
        unknown_uses_(top.in_.run_order().unknown_uses) {
    ++top_.depth_;
  }
  Moment(const Moment&) = delete;
  ~Moment() {
    top_.now_ = before_;
    top_.in_.import_guards = import_guards_;
    // A module that has no fallback of its own takes its packages for granted.
    top_.in_.run_order().unknown_imports = unknown_imports_;
    top_.in_.run_order().unknown_uses = unknown_uses_;
    --top_.depth_;
  }

 private:
  TopLevel& top_;
  Journal::Pause pause_;
  Interpreter::Activation activation_;
  Interpreter::At at_;
  size_t before_;
  int import_guards_;
  RunOrder::Tally unknown_imports_;
  RunOrder::Tally unknown_uses_;
};

TopLevel::TopLevel(Interpreter& in, Module& module, ast::Module tree)
    : TopLevel(in, module, std::make_shared<const ast::Module>(std::move(tree))) {}

TopLevel::TopLevel(Interpreter& in, Module& module, std::shared_ptr<const ast::Module> tree)
    : in_(in),
      module_(module),
      owned_tree_(std::move(tree)),
      tree_(*owned_tree_),
      statements_(tree_.body.size()),
      now_(tree_.body.size()) {
  for (size_t time = 0; time < statements_.size(); ++time) {
    if (is_main_guard(*tree_.body[time])) continue;
    const NameUses& uses = statements_[time].uses = find_name_uses(*tree_.body[time]);
    for (const std::string& name : uses.bound) add_binder(name, time);
    if (uses.has_star_import) star_imports_.push_back(time);
  }
}

void TopLevel::start() {
  if (!module_.is_users || has_started_) return;
  in_.importer().start_packages_around(module_);
  if (std::exchange(has_started_, true)) return;  // One of them has imported it.
  RunOrder& order = in_.run_order();
  ++order.open_modules;
  for (size_t time = 0; time < statements_.size(); ++time)
    if (!is_main_guard(*tree_.body[time])) take_turn(time);
  if (--order.open_modules > 0) return;
  for (const auto& [top_level, time] : std::exchange(order.failed, {}))
    if (!top_level->statements_[time].has_changed_objects) top_level->forget(time);
}

// What nobody has asked for is not charged to the kernel's steps. False if it was postponed.
bool TopLevel::try_ahead_of_demand(const std::function<void()>& action) {
  RunOrder& order = in_.run_order();
  const AtExit restore([&, could_postpone = std::exchange(order.can_postpone, true),
                        steps = in_.exchange_steps(in_.options().limits.steps)] {
    order.can_postpone = could_postpone;
    in_.exchange_steps(steps);
  });
  try {
    succeeds(action);
    return true;
  } catch (const Postponed&) {
    return false;
  }
}

void TopLevel::take_turn(size_t time) {
  Statement& statement = statements_[time];
  const bool has_run = try_ahead_of_demand([&] { run(time); });
  if (!has_run || statement.error) return pass_over(time);
  for (const std::string& name : statement.uses.imported)
    if (variables_[name].versions.contains(time)) try_ahead_of_demand([&] { read(name, time); });
}

// Deals with a statement that has failed or been postponed.
void TopLevel::pass_over(size_t time) {
  Statement& statement = statements_[time];
  const Moment moment(*this, time);
  PossibleChanges changes;
  Frame frame(in_, module_, nullptr);
  try_ahead_of_demand([&] { changes = possible_changes(frame, {&tree_.body[time], 1}); });
  // These reach any name, in a way that the syntax does not show.
  const bool binds_any_name =
      statement.uses.read.contains("globals") || statement.uses.read.contains("exec");
  // Whoever reads a value that the check has rejected gets its error.
  if (is_failed_check(*tree_.body[time], statement.error))
    for (const std::string& name : constants())
      if (statement.uses.read.contains(name)) add_binder(name, time);
  if (changes.empty() && !binds_any_name) {
    statement.is_postponed = !statement.error;
    if (statement.is_postponed && !statement.uses.bound.empty())
      in_.run_order().postponed.emplace_back(this, time);
    return;
  }
  try_ahead_of_demand([&] {
    before_change(time);
    if (succeeds([&] { run(time); })) return;
    Diagnostic error = diagnostic_of(statement.error);
    error.notes.push_back({tree_.body[time]->location,
                           "the kernel reads a value that this statement would have changed"});
    changes.doubt(in_, error);
  });
  if (!statement.error || !binds_any_name) return;
  for (const std::string& name : constants()) add_binder(name, time);
}

Names TopLevel::constants() const {
  Names names;
  for (size_t earlier = 0; earlier < now_; ++earlier)
    names.merge(constants_of(statements_[earlier].uses));
  return names;
}

bool TopLevel::is_import_of_ours(const std::string& name) const {
  const auto is_ours = [&](const ast::ImportedName& each) {
    return in_.importer().is_ours(each.name);
  };
  const auto found = variables_.find(name);
  return found != variables_.end() && !found->second.binders.empty() &&
         std::ranges::all_of(found->second.binders, [&](size_t time) {
           const ast::Stmt* statement = time < tree_.body.size() ? tree_.body[time].get() : nullptr;
           const auto* from = statement ? statement->as<ast::ImportFrom>() : nullptr;
           const auto* import = statement ? statement->as<ast::Import>() : nullptr;
           return from ? from->level == 0 && in_.importer().is_ours(from->module)
                       : import && std::ranges::all_of(import->names, is_ours);
         });
}

bool TopLevel::is_bound_now(const std::string& name) const {
  return now_ < statements_.size() && statements_[now_].assigned.contains(name);
}

// A change cannot be undone, so this statement must finish, and earlier ones must run before it.
void TopLevel::before_change(size_t time) {
  RunOrder& order = in_.run_order();
  statements_[time].has_changed_objects = true;
  if (!std::exchange(order.can_postpone, false)) return;
  for (const auto& [top_level, earlier] : std::exchange(order.postponed, {})) {
    in_.exchange_steps(in_.options().limits.steps);
    succeeds([&] { top_level->run(earlier); });
  }
  in_.exchange_steps(in_.options().limits.steps);
}

void TopLevel::forget(size_t time) {
  Statement& statement = statements_[time];
  for (const std::string& name : std::exchange(statement.assigned, {}))
    variables_[name].versions.erase(time);
  statement.stars.clear();
  statement.error = nullptr;
  statement.has_run = false;
}

void TopLevel::run(size_t time) {
  Statement& statement = statements_[time];
  if (statement.error) std::rethrow_exception(statement.error);
  if (statement.has_run) return;
  if (statement.is_postponed) in_.postpone_if_possible();
  if (depth_ == kDeepDemand) run_dependencies_first(time);
  statement.has_run = true;
  try {
    const Moment moment(*this, time);
    std::optional<Journal::Span> span;
    if (module_.is_users) span.emplace(in_, std::function<void()>([&] { before_change(time); }));
    Frame(in_, module_, nullptr).execute(*tree_.body[time]);
  } catch (const Postponed&) {
    forget(time);
    throw;
  } catch (const CompileError&) {
    statement.error = std::current_exception();
    if (in_.run_order().open_modules > 0) in_.run_order().failed.emplace_back(this, time);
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
  start();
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

std::vector<std::string> TopLevel::names() const {
  std::vector<std::pair<size_t, std::string>> by_time;
  for (const auto& [name, variable] : variables_)
    if (!variable.binders.empty() && variable.binders[0] <= now_)
      by_time.emplace_back(variable.binders[0], name);
  std::ranges::sort(by_time);
  std::vector<std::string> names;
  for (const auto& entry : by_time) names.push_back(entry.second);
  return names;
}

MaybeValue TopLevel::read(const std::string& name, size_t time) {
  auto& versions = variables_[name].versions;
  if (versions[time].compute) {
    // Meanwhile the name is unbound, for `from . import name` in a package.
    const std::function<Value()> compute = std::exchange(versions[time].compute, nullptr);
    try {
      const Moment moment(*this, time);
      versions[time].value = compute();
    } catch (...) {
      versions[time].compute = compute;
      throw;
    }
  }
  return versions[time].value;
}

void TopLevel::add_binder(const std::string& name, size_t time) {
  std::vector<size_t>& binders = variables_[name].binders;
  const auto place = std::ranges::lower_bound(binders, time);
  if (place == binders.end() || *place != time) binders.insert(place, time);
}

void TopLevel::set(const std::string& name, MaybeValue value) {
  add_binder(name, now_);  // A function may bind it.
  variables_[name].versions[now_] = {.value = std::move(value)};
  if (now_ < statements_.size()) statements_[now_].assigned.insert(name);
}

void TopLevel::set_later(const std::string& name, std::function<Value()> compute) {
  // As in `import a.b, a.c`, each of which must run.
  if (const auto earlier = std::move(variables_[name].versions[now_].compute))
    compute = [earlier, later = std::move(compute)] { return earlier(), later(); };
  set(name, {});
  variables_[name].versions[now_].compute = std::move(compute);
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
