#include "frontend/dialects/tilelang/survey.h"

#include <algorithm>

#include "frontend/eval/module.h"
#include "frontend/eval/objects.h"
#include "frontend/eval/top_level.h"
#include "ir/function_ref.h"

namespace tirc::tilelang {
namespace {

using ast::FunctionDef;
using StatementTest = FunctionRef<bool(const ast::Stmt&)>;

// Looks into compound statements, but not into functions and classes.
bool any_statement(const ast::Body& body, StatementTest test) {
  return std::any_of(body.begin(), body.end(), [&](const ast::StmtPtr& stmt) {
    const auto in = [&](const auto& inner) { return any_statement(inner, test); };
    if (test(*stmt)) return true;
    if (const auto* node = stmt->as<ast::If>()) return in(node->body) || in(node->else_body);
    if (const auto* node = stmt->as<ast::Try>()) return in(node->body) || in(node->else_body);
    if (const auto* node = stmt->as<ast::For>()) return in(node->body);
    if (const auto* node = stmt->as<ast::While>()) return in(node->body);
    if (const auto* node = stmt->as<ast::With>()) return in(node->body);
    return false;
  });
}

template <class Kind>
std::vector<const Kind*> statements_of(const ast::Body& body) {
  std::vector<const Kind*> found;
  any_statement(body, [&](const ast::Stmt& stmt) {
    if (const auto* node = stmt.as<Kind>()) found.push_back(node);
    return false;
  });
  return found;
}

std::string first_name(const ast::Expr& expr) {
  if (const auto* call = expr.as<ast::Call>()) return first_name(*call->callee);
  if (const auto* attribute = expr.as<ast::Attribute>()) return first_name(*attribute->value);
  return expr.as<ast::Name>() ? expr.as<ast::Name>()->id : "";
}

bool is_kernel_decorator(const ast::Expr& decorator) {
  const std::string name = last_name(decorator);
  return name == "prim_func" || name == "function" || name == "jit" || name == "lazy_jit";
}

// tirc provides a little of that package, but not its kernels.
bool imports_triton(const ast::Body& body) {
  return std::ranges::any_of(body, [](const ast::StmtPtr& stmt) {
    if (const auto* from = stmt->as<ast::ImportFrom>()) return from->module == "triton";
    const auto* import = stmt->as<ast::Import>();
    return import && std::ranges::count(import->names, "triton", &ast::ImportedName::name) > 0;
  });
}

// Other packages have a `jit` too.
bool has_kernel_decorator(Session& session, eval::Module& module, const FunctionDef& function) {
  return std::ranges::any_of(function.decorators, [&](const ast::ExprPtr& decorator) {
    if (!is_kernel_decorator(*decorator)) return false;
    // To find the name is to run the module, and all that it imports.
    const std::string name = first_name(*decorator);
    if (module.top_level->is_import_of_ours(name) && !imports_triton(module.tree()->body))
      return true;
    const MaybeValue root = module.find(session, name);
    if (!root) return true;
    const auto* package = root->as<eval::Module>();
    return !root->as<eval::Opaque>() && !(package && package->name() == "triton");
  });
}

bool leads_to_kernel(Session& session, eval::Module& module, const FunctionDef& function) {
  if (has_kernel_decorator(session, module, function)) return true;
  const auto returns = statements_of<ast::Return>(function.body);
  if (std::none_of(returns.begin(), returns.end(),
                   [](auto* node) { return node->value != nullptr; }))
    return false;
  if (!find_methods(function.body).empty()) return true;
  const auto nested = statements_of<FunctionDef>(function.body);
  return std::any_of(nested.begin(), nested.end(), [&](const FunctionDef* inner) {
    return leads_to_kernel(session, module, *inner);
  });
}

// Python's own types, and the class of dtypes, describe compile-time values.
bool is_run_time_annotation(const ast::Expr& annotation) {
  const std::string name = last_name(annotation);
  if (name.ends_with("Tensor") || name == "Buffer" || name == "ptr" || name == "handle")
    return true;
  if (!annotation.as<ast::Attribute>()) return false;
  const Names stems = {"int", "uint", "float", "bfloat", "bool", "half", "double", "long", "short"};
  return std::any_of(stems.begin(), stems.end(),
                     [&](const std::string& stem) { return name.starts_with(stem); });
}

bool declares(const ast::AnnAssign& node, const std::string& name) {
  const auto* target = node.target->as<ast::Name>();
  if (node.value || !target || target->id != name) return false;
  const auto* type = node.annotation->as<ast::Name>();
  return !type ||
         (type->id != "int" && type->id != "float" && type->id != "bool" && type->id != "str");
}

bool is_prim_func(const FunctionDef& function) {
  return std::any_of(
      function.decorators.begin(), function.decorators.end(), [](const ast::ExprPtr& decorator) {
        const std::string name = last_name(*decorator), package = first_name(*decorator);
        return name == "prim_func" || (name == "function" && package != "R" && package != "relax");
      });
}

bool has_subscript(const ast::Expr& target) {
  const auto* tuple = target.as<ast::Tuple>();
  if (!tuple) return target.as<ast::Subscript>() != nullptr;
  return std::any_of(tuple->items.begin(), tuple->items.end(),
                     [](const ast::ExprPtr& item) { return has_subscript(*item); });
}

void append_new(Names& names, const Names& more) {
  for (const std::string& name : more)
    if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
}

}  // namespace

std::string last_name(const ast::Expr& expr) {
  if (const auto* call = expr.as<ast::Call>()) return last_name(*call->callee);
  if (const auto* subscript = expr.as<ast::Subscript>()) return last_name(*subscript->value);
  if (const auto* attribute = expr.as<ast::Attribute>()) return attribute->name;
  return expr.as<ast::Name>() ? expr.as<ast::Name>()->id : "";
}

bool has_decorator(const FunctionDef& function, std::string_view name) {
  return std::any_of(function.decorators.begin(), function.decorators.end(),
                     [&](const ast::ExprPtr& decorator) { return last_name(*decorator) == name; });
}

bool is_private(const FunctionDef& function) {
  for (const ast::ExprPtr& decorator : function.decorators)
    if (const auto* call = decorator->as<ast::Call>())
      for (const ast::Keyword& keyword : call->keywords)
        if (const auto* flag = keyword.value->as<ast::BoolLiteral>();
            flag && keyword.name == "private")
          return flag->value;
  return false;
}

std::vector<const FunctionDef*> find_entries(Session& session, eval::Module& module) {
  std::vector<const FunctionDef*> entries;
  for (const FunctionDef* function : statements_of<FunctionDef>(module.tree()->body)) {
    std::erase_if(entries, [&](const FunctionDef* old) { return old->name == function->name; });
    if (leads_to_kernel(session, module, *function)) entries.push_back(function);
  }
  return entries;
}

std::vector<Method> find_methods(const ast::Body& body) {
  std::vector<Method> methods;
  for (const ast::ClassDef* owner : statements_of<ast::ClassDef>(body)) {
    if (owner->decorators.empty() || last_name(*owner->decorators.back()) != "ir_module") continue;
    for (const ast::StmtPtr& stmt : owner->body)
      if (const auto* function = stmt->as<FunctionDef>(); function && is_prim_func(*function))
        methods.push_back({owner->name, function->name, stmt->location, is_private(*function)});
  }
  return methods;
}

bool is_eager(const FunctionDef& function) {
  for (const FunctionDef* inner : statements_of<FunctionDef>(function.body))
    if (is_prim_func(*inner)) return false;
  for (const ast::With* node : statements_of<ast::With>(function.body))
    if (last_name(*node->items[0].context).ends_with("Kernel")) return true;
  for (const ast::AnnAssign* node : statements_of<ast::AnnAssign>(function.body))
    if (!node->value && is_run_time_annotation(*node->annotation)) return true;
  const bool is_jit = has_decorator(function, "jit") || has_decorator(function, "lazy_jit");
  return is_jit && (!const_names(function).empty() ||
                    std::any_of(function.parameters.begin(), function.parameters.end(),
                                [](const ast::Parameter& parameter) {
                                  return parameter.annotation &&
                                         last_name(*parameter.annotation).ends_with("Tensor");
                                }));
}

bool stores_to_element(const FunctionDef& function) {
  return any_statement(function.body, [](const ast::Stmt& stmt) {
    if (const auto* update = stmt.as<ast::AugAssign>()) return has_subscript(*update->target);
    const auto* assignment = stmt.as<ast::Assign>();
    return assignment &&
           std::any_of(assignment->targets.begin(), assignment->targets.end(),
                       [](const ast::ExprPtr& target) { return has_subscript(*target); });
  });
}

bool is_run_time(const FunctionDef& function, const ast::Parameter& parameter) {
  return (parameter.annotation && is_run_time_annotation(*parameter.annotation)) ||
         has_typing_line(function, parameter);
}

bool has_typing_line(const FunctionDef& function, const ast::Parameter& parameter) {
  const auto lines = statements_of<ast::AnnAssign>(function.body);
  return std::any_of(lines.begin(), lines.end(),
                     [&](const ast::AnnAssign* line) { return declares(*line, parameter.name); });
}

Names const_names(const FunctionDef& function) {
  Names names;
  for (const ast::StmtPtr& stmt : function.body) {
    const auto* assignment = stmt->as<ast::Assign>();
    const auto* call = assignment ? assignment->value->as<ast::Call>() : nullptr;
    if (!call || last_name(*call->callee) != "const" || call->args.empty()) continue;
    if (const auto* text = call->args[0]->as<ast::StringLiteral>())
      append_new(names, split_names(text->value));
  }
  return names;
}

Names needed_names(const FunctionDef& function) {
  if (is_prim_func(function)) return {};
  // TVMScript's @T.jit marks its compile-time parameters.
  Names names;
  for (const ast::Parameter& parameter : function.parameters)
    if (parameter.annotation && last_name(*parameter.annotation) == "constexpr" &&
        !parameter.default_value)
      names.push_back(parameter.name);
  if (!names.empty()) return names;
  const bool eager = is_eager(function);
  for (const ast::Parameter& parameter : function.parameters)
    if (!parameter.default_value && !parameter.is_variadic() &&
        !(eager && is_run_time(function, parameter)))
      names.push_back(parameter.name);
  append_new(names, eager ? const_names(function) : names_needed_later(function));
  return names;
}

Names names_needed_later(const FunctionDef& function) {
  const auto returns = statements_of<ast::Return>(function.body);
  if (returns.size() != 1 || !returns[0]->value || !returns[0]->value->as<ast::Name>()) return {};
  auto nested = statements_of<FunctionDef>(function.body);
  std::erase_if(nested, [&](const FunctionDef* inner) {
    return inner->name != returns[0]->value->as<ast::Name>()->id;
  });
  if (nested.size() != 1 || has_decorator(*nested[0], "autotune")) return {};
  return needed_names(*nested[0]);
}

}  // namespace tirc::tilelang
