#include "passes/analysis/accesses.h"

#include <algorithm>

namespace tirc::passes {
namespace {

void region_access(const Region& region, bool reads, bool writes, Op op, AccessAction action) {
  action({region.view, region.origin, Access::Form::Region, reads, writes, info(op).traits});
}

void address_access(const Expr& operand, char role, OpTraits traits, int lanes,
                    AccessAction action) {
  if (const auto* named = operand.as<Address>())
    action({named->view, named->indices, Access::Form::Address, role != 'w', role != 'r', traits,
            lanes});
}

}  // namespace

void for_each_access(const Expr& expr, AccessAction action) {
  visit(expr, [&](const Expr& each) {
    if (const auto* loaded = each.as<Load>())
      action({loaded->view,
              loaded->indices,
              Access::Form::Element,
              true,
              false,
              {},
              each.type().lanes});
    const auto* called = each.as<Call>();
    if (!called || called->op == Op::OffsetOf) return;
    const OpInfo& row = info(called->op);
    const int lanes = row.traits.atomic ? each.type().lanes : 1;
    for (size_t i = 0; i < called->args.size(); ++i)
      address_access(called->args[i], row.operand(i), row.traits, lanes, action);
  });
}

void for_each_own_access(const Stmt& stmt, AccessAction action) {
  for_each_expr(stmt, [&](const Expr& expr) { for_each_access(expr, action); });
  if (const auto* store = stmt.as<Store>()) {
    action({store->view,
            store->indices,
            Access::Form::Element,
            false,
            true,
            {},
            store->value.type().lanes});
  } else if (const auto* copy = stmt.as<Copy>()) {
    region_access(copy->source, true, false, Op::TileCopy, action);
    region_access(copy->destination, info(copy->op).traits.atomic, true, copy->op, action);
    address_access(copy->barrier, 'm', info(Op::MbarrierArrive).traits, 1, action);
  } else if (const auto* gemm = stmt.as<Gemm>()) {
    region_access(gemm->a, true, false, gemm->op, action);
    region_access(gemm->b, true, false, gemm->op, action);
    region_access(gemm->c, true, true, gemm->op, action);
    for (const Region& metadata : gemm->metadata)
      region_access(metadata, true, false, gemm->op, action);
    for (const Expr& scales : gemm->scales)
      address_access(scales, 'r', info(gemm->op).traits, 1, action);
    address_access(gemm->barrier, 'm', info(Op::MbarrierArrive).traits, 1, action);
  } else if (const auto* reduce = stmt.as<Reduce>()) {
    region_access(reduce->source, true, false, Op::TileCopy, action);
    region_access(reduce->destination, !reduce->clear, true, Op::TileCopy, action);
  } else if (const auto* scan = stmt.as<Scan>()) {
    region_access(scan->source, true, false, Op::TileCopy, action);
    region_access(scan->destination, false, true, Op::TileCopy, action);
  }
}

void for_each_access(const Stmt& stmt, AccessAction action) {
  visit(stmt, [&](const Stmt& each) { for_each_own_access(each, action); });
}

bool any_access(const Stmt& stmt, FunctionRef<bool(const Access&)> predicate) {
  return contains(stmt, [&](const Stmt& each) {
    bool found = false;
    for_each_own_access(each, [&](const Access& access) { found = found || predicate(access); });
    return found;
  });
}

bool touches(const Stmt& stmt, const Storage& storage) {
  return any_access(stmt, [&](const Access& access) { return access.view.storage == storage; });
}

bool touches(const Stmt& stmt, Space space) {
  return any_access(stmt, [&](const Access& access) { return access.view.space() == space; });
}

int count_accesses(const Stmt& stmt, const Storage& storage) {
  int count = 0;
  for_each_access(stmt, [&](const Access& access) { count += access.view.storage == storage; });
  return count;
}

IdSet defined_vars(const Stmt& stmt) {
  IdSet defined;
  visit(stmt, [&](const Stmt& each) {
    for (const Var& var : bound_vars(each)) defined.insert(var.id());
  });
  return defined;
}

bool is_independent(const Expr& expr, const IdSet& vars, const IdSet& storages) {
  return !has_effect(expr) && !contains(expr, [&](const Expr& each) {
    if (const auto* variable = each.as<Variable>()) return vars.contains(variable->id);
    return each.as<Load>() && storages.contains(each.as<Load>()->view.storage->id);
  });
}

bool is_thread_local(const Stmt& stmt) {
  const auto is_local = [](const Region& region) { return region.view.space() == Space::Local; };
  if (const auto* copy = stmt.as<Copy>())
    return is_local(copy->source) || is_local(copy->destination);
  const auto* reduce = stmt.as<Reduce>();
  return reduce && is_local(reduce->source) && is_local(reduce->destination);
}

bool is_collective(const Stmt& stmt) {
  if (is_thread_local(stmt)) return false;
  return stmt.as<Parallel>() || stmt.as<Copy>() || stmt.as<Gemm>() || stmt.as<Reduce>() ||
         stmt.as<Scan>();
}

bool can_leave(const Stmt& body) {
  if (is_sequential_loop(body)) return calls(body, Op::ThreadReturn);
  const auto* evaluate = body.as<Evaluate>();
  bool leaves =
      evaluate && evaluate->value.as<Call>() && info(evaluate->value.as<Call>()->op).traits.leaves;
  for_each_body(body, [&](const Stmt& inner) { leaves = leaves || can_leave(inner); });
  return leaves;
}

bool uses_any(const Expr& expr, const IdSet& vars) {
  return contains(expr, [&](const Expr& each) {
    return each.as<Variable>() && vars.contains(each.as<Variable>()->id);
  });
}

}  // namespace tirc::passes
