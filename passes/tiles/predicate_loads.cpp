// A load behind a branch cannot be issued until the code before the branch is done. Where a body
// has several short branches that load, only the accesses stay conditional, and those ptxas
// predicates:
//
//   if i < n:                               x = if_then_else(i < n, X[i], 0)
//       best[0] = max(best[0], X[i])   ->   best[0] = select(i < n, max(best[0], x), best[0])
//
// The arithmetic then runs on values that nothing uses. None of it can trap on a GPU.
#include <algorithm>

#include "passes/tiles/straight_line.h"

namespace tirc::passes {
namespace {

// In instructions, which a thread that would have skipped them now runs.
constexpr int64_t kLongestArm = 28;

Expr speculated(const Expr& expr, const Expr& guard) {
  if (!loads_from_memory(expr)) return expr;
  const auto* called = expr.as<Call>();
  if (!called) return load_or_zero(guard, expr);
  Exprs args = called->args;
  const bool is_choice = called->op == Op::IfThenElse;
  if (called->op == Op::And || called->op == Op::Or || (is_choice && !is_pure(args[0])))
    return load_or_zero(guard, expr);
  if (!is_choice) {
    for (Expr& arg : args) arg = speculated(arg, guard);
    return call(expr.type(), called->op, args);
  }
  const Expr taken = logical_and(guard, args[0]);
  if (args[1].as<Load>() && !loads_from_memory(args[2]))
    return if_then_else(taken, args[1], args[2]);
  return select(args[0], speculated(args[1], taken),
                speculated(args[2], logical_and(guard, logical_not(args[0]))));
}

// Whether the statement is a choice, or holds one, that computes something from a load.
bool is_short_choice(const Expr& expr) {
  const Call* choice = as_call(expr, Op::IfThenElse);
  if (!choice || !is_pure(choice->args[0])) return false;
  const auto computes = [](const Expr& arm) { return arm.as<Call>() && loads_from_memory(arm); };
  return (computes(choice->args[1]) || computes(choice->args[2])) && !has_effect(expr) &&
         instruction_count(Stmt(Evaluate{expr}, {})) <= kLongestArm;
}

class ChoiceFlattener : public Mutator {
 public:
  int count = 0;

  Expr mutate_expr(const Expr& expr) override {
    if (is_short_choice(expr)) {
      ++count;
      return speculated(expr, boolean(true));
    }
    return expr.as<Call>() ? Mutator::mutate_expr(expr) : expr;
  }
};

bool is_short_branch(const Stmt& stmt) {
  const auto is_obstacle = [](const Stmt& each) {
    const auto* branch = each.as<If>();
    return each.as<Allocate>() || (branch && (branch->else_body || !is_pure(branch->condition))) ||
           (each.as<Let>() && each.as<Let>()->var.type() == kPointer);
  };
  const auto is_load = [](const Expr& expr) { return expr.as<Load>() && loads_from_memory(expr); };
  return stmt.as<If>() && !contains(stmt, is_obstacle) && !is_fence(stmt) &&
         contains_expr(stmt, is_load) && instruction_count(stmt) <= kLongestArm;
}

void flatten(const Stmt& stmt, const Expr& guard, Stmts& flat) {
  if (const auto* branch = stmt.as<If>()) {
    for (const Stmt& each : statements(refresh_definitions(branch->then_body)))
      flatten(each, logical_and(guard, branch->condition), flat);
    return;
  }
  if (const auto* let = stmt.as<Let>())
    return flat.push_back(stmt.with(Let{let->var, speculated(let->value, guard)}));
  Store store = *stmt.as<Store>();
  const Var value("value", store.value.type());
  flat.push_back(stmt.with(Let{value, speculated(store.value, guard)}));
  const Expr old = load(store.view, store.indices, value.type().lanes);
  const bool is_register = !loads_from_memory(old);
  store.value = is_register ? select(guard, value, old) : Expr(value);
  flat.push_back(when(is_register ? boolean(true) : guard, stmt.with(store)));
}

Stmt predicate(const Stmt& body) {
  Stmts flat;
  ChoiceFlattener choices;
  int branches = 0;
  for (const Stmt& stmt : body.as<Seq>()->stmts) {
    if (is_short_branch(stmt)) {
      ++branches;
      flatten(stmt, boolean(true), flat);
    } else {
      flat.push_back(stmt.as<Let>() || stmt.as<Store>() ? choices.mutate_stmt(stmt) : stmt);
    }
  }
  return branches + choices.count > 1 ? seq(flat) : body;
}

}  // namespace

void predicate_loads(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site&) {
    return rewrite(kernel,
                   [](const Stmt& stmt) { return stmt.as<Seq>() ? predicate(stmt) : stmt; });
  });
}

}  // namespace tirc::passes
