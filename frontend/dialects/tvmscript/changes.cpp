#include "frontend/dialects/tvmscript/changes.h"

#include <algorithm>

#include "frontend/dialects/tvmscript/macros.h"
#include "frontend/eval/module.h"
#include "frontend/eval/name_uses.h"

namespace tirc::tvmscript {
namespace {

void for_each_body(const ast::Stmt& stmt, FunctionRef<void(const ast::Body&)> action) {
  if (const auto* node = stmt.as<ast::If>()) action(node->body), action(node->else_body);
  if (const auto* node = stmt.as<ast::For>()) action(node->body);
  if (const auto* node = stmt.as<ast::While>()) action(node->body);
  if (const auto* node = stmt.as<ast::With>()) action(node->body);
  if (const auto* node = stmt.as<ast::FunctionDef>()) action(node->body);
  if (const auto* node = stmt.as<ast::Match>())
    for (const ast::Case& each : node->cases) action(each.body);
  if (const auto* node = stmt.as<ast::Try>()) {
    for (const ast::Body* body : {&node->body, &node->else_body, &node->finally_body})
      action(*body);
    for (const ast::Handler& handler : node->handlers) action(handler.body);
  }
}

class ChangeFinder {
 public:
  ChangeFinder(eval::Frame& frame, const std::string& name, const Location& from)
      : frame_(frame), name_(name), from_(from) {}

  bool finds_in(const ast::Body& body, bool is_inner) const {
    return std::any_of(body.begin(), body.end(), [&](const ast::StmtPtr& stmt) {
      // A function that is defined earlier may be called later.
      if (stmt->as<ast::FunctionDef>() &&
          eval::find_name_uses(stmt->as<ast::FunctionDef>()->body).bound.contains(name_))
        return true;
      bool found = is_after(stmt->location) && changes(*stmt, is_inner);
      for_each_body(*stmt, [&](const ast::Body& inner) { found = found || finds_in(inner, true); });
      return found;
    });
  }

 private:
  bool is_after(const Location& place) const {
    return std::pair(place.line, place.column) > std::pair(from_.line, from_.column);
  }

  bool changes(const ast::Stmt& stmt, bool is_inner) const {
    const auto* assignment = stmt.as<ast::Assign>();
    const eval::NameUses uses = eval::find_name_uses(stmt);
    if (is_inner && (assignment || stmt.as<ast::AugAssign>()) && uses.bound.contains(name_))
      return true;
    if (calls_assigning_macro(uses)) return true;
    if (assignment) return lends(*assignment->value);
    return stmt.as<ast::ExprStmt>() && lends(*stmt.as<ast::ExprStmt>()->value);
  }

  // A macro can also be called from within an expression.
  bool calls_assigning_macro(const eval::NameUses& uses) const {
    return std::ranges::any_of(uses.changes, [&](const eval::Change& change) {
      const Macro* macro =
          change.callee && change.name == name_ ? macro_named(*change.callee) : nullptr;
      return macro && macro->may_assign(frame_.interpreter(), name_, true);
    });
  }

  const Macro* macro_named(const ast::Expr& callee) const {
    const auto* name = callee.as<ast::Name>();
    const MaybeValue value = name ? frame_.find(name->id) : std::nullopt;
    return value ? value->as<Macro>() : nullptr;
  }

  // Whether `expr` passes the name to what may assign to it.
  bool lends(const ast::Expr& expr) const {
    const auto* call = expr.as<ast::Call>();
    if (!call) return false;
    const auto is_it = [&](const ast::ExprPtr& argument) {
      return argument->as<ast::Name>() && argument->as<ast::Name>()->id == name_;
    };
    const bool is_passed =
        std::any_of(call->args.begin(), call->args.end(), is_it) ||
        std::any_of(call->keywords.begin(), call->keywords.end(),
                    [&](const ast::Keyword& keyword) { return is_it(keyword.value); });
    const std::string* root = eval::root_name(*call->callee);
    const MaybeValue callee = root ? frame_.find(*root) : std::nullopt;
    if (const auto* macro = callee ? callee->as<Macro>() : nullptr)
      return macro->may_assign(frame_.interpreter(), name_, is_passed);
    if (!is_passed || !callee) return is_passed;
    const auto* module = callee->as<eval::Module>();
    return callee->as<eval::Instance>() || (module && module->is_users);
  }

  eval::Frame& frame_;
  const std::string& name_;
  const Location& from_;
};

}  // namespace

bool changes_later(eval::Frame& frame, const std::string& name, const ast::Body& scope,
                   const Location& from) {
  return ChangeFinder(frame, name, from).finds_in(scope, false);
}

}  // namespace tirc::tvmscript
