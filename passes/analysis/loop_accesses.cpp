#include "passes/analysis/loop_accesses.h"

namespace tirc::passes {
namespace {

class AccessLister {
 public:
  std::vector<LoopAccess> found;

  void list(const Stmt& stmt) {
    for_each_expr(stmt, [&](const Expr& expr) { list(expr, stmt); });
    if (const auto* store = stmt.as<Store>())
      found.push_back({address(store->view, store->indices), store->view, store->indices, true,
                       stmt, conditions_, loops_});
    if (const auto* branch = stmt.as<If>()) {
      under(branch->condition, [&] { list(branch->then_body); });
      if (branch->else_body)
        under(logical_not(branch->condition), [&] { list(branch->else_body); });
      return;
    }
    if (is_sequential_loop(stmt)) loops_.push_back(stmt);
    for_each_body(stmt, [&](const Stmt& body) { list(body); });
    if (is_sequential_loop(stmt)) loops_.pop_back();
  }

 private:
  void under(const Expr& condition, FunctionRef<void()> action) {
    const size_t outer = conditions_.size();
    for (const Expr& part : conjuncts(condition)) conditions_.push_back(part);
    action();
    conditions_.resize(outer);
  }

  void list(const Expr& expr, const Stmt& stmt) {
    const auto* called = expr.as<Call>();
    const Op op = called ? called->op : Op::Cast;
    if (op == Op::IfThenElse || op == Op::Select || op == Op::And || op == Op::Or) {
      const Expr& test = called->args[0];
      list(test, stmt);
      for (size_t arm = 1; arm < called->args.size(); ++arm)
        under(arm == 2 || op == Op::Or ? logical_not(test) : test,
              [&] { list(called->args[arm], stmt); });
      return;
    }
    for_each_child(expr, [&](const Expr& child) { list(child, stmt); });
    if (const auto* loaded = expr.as<Load>())
      found.push_back({expr, loaded->view, loaded->indices, false, stmt, conditions_, loops_});
  }

  Exprs conditions_;
  Stmts loops_;
};

}  // namespace

std::vector<LoopAccess> loop_accesses(const Stmt& body) {
  AccessLister lister;
  lister.list(body);
  return std::move(lister.found);
}

Sources::Sources(const Stmt& body, Through through) {
  visit(body, [&](const Stmt& stmt) {
    if (const auto* let = stmt.as<Let>()) values_[let->var.id()].push_back(let->value);
    if (const auto* loop = stmt.as<For>()) values_[loop->var.id()].push_back(loop->extent);
    // A copy, an atomic or foreign code may fill a local array from any of its operands.
    for_each_own_access(stmt, [&](const Access& access) {
      if (access.writes && access.view.space() == Space::Local)
        for_each_expr(stmt,
                      [&](const Expr& expr) { values_[access.view.storage->id].push_back(expr); });
    });
  });
  if (through == Through::Values) return;
  for (const LoopAccess& access : loop_accesses(body))
    if (access.writes && access.view.space() == Space::Local)
      for (const Expr& condition : access.conditions)
        values_[access.view.storage->id].push_back(condition);
}

bool Sources::any(const Expr& expr, FunctionRef<bool(const Expr&)> test) const {
  IdSet seen;
  Exprs open = {expr};
  while (!open.empty()) {
    const Expr next = open.back();
    open.pop_back();
    if (contains(next, test)) return true;
    visit(next, [&](const Expr& each) {
      const uint64_t id = each.as<Variable>() ? each.as<Variable>()->id
                          : each.as<Load>()   ? each.as<Load>()->view.storage->id
                                              : 0;
      if (values_.contains(id) && seen.insert(id).second)
        open.insert(open.end(), values_.at(id).begin(), values_.at(id).end());
    });
  }
  return false;
}

bool Sources::depends_on(const Expr& expr, const Var& var) const {
  return any(expr, [&](const Expr& each) { return each.same_as(var); });
}

}  // namespace tirc::passes
