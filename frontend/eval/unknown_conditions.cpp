#include "frontend/eval/unknown_conditions.h"

#include <algorithm>

#include "frontend/eval/importer.h"
#include "frontend/eval/interpreter.h"
#include "frontend/eval/module.h"

namespace tirc::eval {
namespace {

bool is_dialect(Interpreter& in, const std::string& dotted_name) {
  const std::string package = dotted_name.substr(0, dotted_name.find('.'));
  Module* module = package.empty() ? nullptr : in.importer().find_loaded(package);
  return module && !module->is_users && !module->top_level && module->find(in, kDialectMark);
}

int count_dialect_imports(Interpreter& in, const ast::Body& body) {
  int count = 0;
  const auto add = [&](const ast::Body& inner) { count += count_dialect_imports(in, inner); };
  for (const ast::StmtPtr& stmt : body) {
    if (const auto* import = stmt->as<ast::Import>())
      for (const ast::ImportedName& each : import->names) count += is_dialect(in, each.name);
    if (const auto* from = stmt->as<ast::ImportFrom>())
      count += from->level == 0 && is_dialect(in, from->module);
    if (const auto* branch = stmt->as<ast::If>()) add(branch->body), add(branch->else_body);
    if (const auto* attempt = stmt->as<ast::Try>()) add(attempt->body);
    if (const auto* with = stmt->as<ast::With>()) add(with->body);
    if (const auto* function = stmt->as<ast::FunctionDef>()) add(function->body);
    if (const auto* type = stmt->as<ast::ClassDef>()) add(type->body);
  }
  return count;
}

}  // namespace

std::optional<bool> only_answer(Frame& frame, const ast::If& branch, const Location& failure,
                                bool may_be_caught) {
  Interpreter& in = frame.interpreter();
  if (const ast::Module* tree = frame.module().tree(); tree && frame.is_top_level())
    if (const int all = count_dialect_imports(in, tree->body); all > 0)
      for (const bool answer : {true, false})
        if (count_dialect_imports(in, answer ? branch.body : branch.else_body) == all)
          return answer;
  // A function that failed half-way may have had more to do than answer.
  const Location& condition = branch.condition->location;
  const bool is_own_failure = failure.file == condition.file && failure.line >= condition.line &&
                              failure.line <= branch.body.front()->location.line;
  if (is_own_failure && !may_be_caught && branch.body.back()->as<ast::Raise>()) return false;
  return std::nullopt;
}

}  // namespace tirc::eval
