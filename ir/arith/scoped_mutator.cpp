#include "ir/arith/scoped_mutator.h"

#include <algorithm>

#include "ir/builder.h"

namespace tirc::ir {
namespace {

// Whether control never reaches the end of `body`.
bool leaves(const Stmt& body) {
  if (is_empty(body)) return false;
  const auto* last = (body.as<Seq>() ? body.as<Seq>()->stmts.back() : body).as<Evaluate>();
  const Call* called = last ? last->value.as<Call>() : nullptr;
  return called && info(called->op).traits.leaves;
}

bool shapes_a_tensor(const Function& function, const Var& var) {
  return std::any_of(
      function.parameters.begin(), function.parameters.end(), [&](const Parameter& each) {
        return each.tensor &&
               (any_uses(each.tensor->shape, var) || any_uses(each.tensor->strides, var));
      });
}

}  // namespace

void ScopedMutator::run(Function& function) {
  const Analyzer::Scope scope(analyzer_);
  for (const Parameter& parameter : function.parameters) {
    if (!parameter.scalar) continue;
    if (parameter.role == ParameterRole::Size)
      analyzer_.assume(le(0, parameter.scalar));
    else if (!shapes_a_tensor(function, parameter.scalar))
      analyzer_.bind_data(parameter.scalar);
  }
  for (const Parameter& parameter : function.parameters)
    if (parameter.tensor)
      for (const Expr& extent : parameter.tensor->shape) analyzer_.assume(le(0, extent));
  function.body = mutate_stmt(function.body);
}

Expr ScopedMutator::mutate_expr(const Expr& expr) {
  const auto* old = expr.as<Call>();
  if (!old || (old->op != Op::IfThenElse && old->op != Op::And && old->op != Op::Or))
    return Mutator::mutate_expr(expr);
  Exprs args{mutate_expr(old->args[0])};
  bool changed = !args[0].same_as(old->args[0]);
  for (size_t i = 1; i < old->args.size(); ++i) {
    const Analyzer::Scope scope(analyzer_);
    if (!old->args[i].as<IntImm>() && !old->args[i].as<FloatImm>())
      analyzer_.assume(i == 1 && old->op != Op::Or ? args[0] : logical_not(args[0]));
    args.push_back(mutate_expr(old->args[i]));
    changed |= !args[i].same_as(old->args[i]);
  }
  return changed ? call(expr.type(), old->op, std::move(args)) : expr;
}

Stmt ScopedMutator::mutate_stmt(const Stmt& stmt) {
  return stmt.as<Seq>() ? mutate_sequence(stmt) : Mutator::mutate_stmt(stmt);
}

Stmt ScopedMutator::mutate_body(const Stmt& owner, const Stmt& body) {
  const Analyzer::Scope scope(analyzer_);
  const Var outer_thread_var = thread_var_;
  enter(owner, body);
  Stmt result = mutate_stmt(body);
  thread_var_ = outer_thread_var;
  return result;
}

Stmt ScopedMutator::mutate_sequence(const Stmt& stmt) {
  const Analyzer::Scope scope(analyzer_);
  Stmts results;
  bool changed = false;
  for (const Stmt& old : stmt.as<Seq>()->stmts) {
    const Stmt& result = results.emplace_back(mutate_stmt(old));
    changed |= !result.same_as(old);
    learn_after(result);
  }
  return changed ? seq(results) : stmt;
}

void ScopedMutator::enter(const Stmt& owner, const Stmt& body) {
  if (const auto* branch = owner.as<If>()) {
    // One node that serves as both bodies runs either way.
    if (branch->then_body.same_as(branch->else_body)) return;
    const bool is_then = body.same_as(branch->then_body);
    analyzer_.assume(is_then ? branch->condition : logical_not(branch->condition));
  } else if (const auto* loop = owner.as<For>()) {
    analyzer_.bind_range(loop->var, loop->extent);
  } else if (const auto* repeat = owner.as<While>()) {
    analyzer_.assume(repeat->condition);
  } else if (const auto* parallel = owner.as<Parallel>()) {
    for (size_t i = 0; i < parallel->vars.size(); ++i)
      analyzer_.bind_range(parallel->vars[i], parallel->extents[i]);
  } else if (const auto* kernel = owner.as<Kernel>()) {
    for (size_t i = 0; i < kernel->block_vars.size(); ++i)
      analyzer_.bind_range(kernel->block_vars[i], kernel->grid[i]);
    for (size_t i = 0; i < kernel->thread_vars.size(); ++i)
      analyzer_.bind_range(kernel->thread_vars[i], int32(kernel->threads[i]));
    thread_var_ = kernel->thread_vars.size() == 1 ? kernel->thread_vars[0] : Var();
  } else if (const auto* set = owner.as<ThreadSet>(); set && thread_var_) {
    analyzer_.assume(le(set->first, thread_var_));
    analyzer_.assume(lt(thread_var_, set->first + set->count));
  }
}

void ScopedMutator::learn_after(const Stmt& stmt) {
  if (const auto* sequence = stmt.as<Seq>()) {
    for (const Stmt& each : sequence->stmts) learn_after(each);
  } else if (const auto* let = stmt.as<Let>()) {
    analyzer_.bind_value(let->var, let->value);
  } else if (const auto* check = stmt.as<Assert>()) {
    analyzer_.assume(check->condition);
  } else if (const Call* assumption = as_call(stmt, Op::Assume)) {
    analyzer_.assume(assumption->args[0]);
  } else if (const auto* branch = stmt.as<If>(); branch && leaves(branch->then_body)) {
    analyzer_.assume(logical_not(branch->condition));
  }
}

}  // namespace tirc::ir
