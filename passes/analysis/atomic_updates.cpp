// What no atomic instruction computes is tried until no other thread has come between:
//
//   old = H[e]                        while is_pending:
//   H[e] = f(old)           ->            seen = atomic_load(H[e])
//                                         is_pending = atomic_replace(H[e], seen, f(seen))
//                                     old = seen
#include "passes/analysis/atomic_updates.h"

#include <algorithm>
#include <map>

#include "passes/analysis/loop_accesses.h"

namespace tirc::passes {
namespace {

Expr relaxed() { return int32(static_cast<int>(MemoryOrder::Relaxed)); }

// Narrow integers are computed as int32 and cast back. Gives the same value with no widening, where
// there is such a form.
Expr in_own_type(const Expr& value) {
  const Type type = value.type();
  const Call* narrowing = as_call(value, Op::Cast);
  const auto* wide = narrowing ? narrowing->args[0].as<Call>() : nullptr;
  if (!wide || wide->args.size() != 2 || !type.is_integer() || type.bits() >= 32 ||
      narrowing->args[0].type() != kInt32)
    return value;
  const bool wraps = wide->op == Op::Add || wide->op == Op::Sub || wide->op == Op::BitOr ||
                     wide->op == Op::BitAnd || wide->op == Op::BitXor;
  if (!wraps && wide->op != Op::Max && wide->op != Op::Min) return value;
  Exprs operands;
  for (const Expr& each : wide->args) {
    const Call* widening = as_call(each, Op::Cast);
    const bool was_narrow = widening && widening->args[0].type() == type;
    if (!was_narrow && !wraps) return value;
    operands.push_back(was_narrow ? widening->args[0] : cast(type, each));
  }
  return call(type, wide->op, operands);
}

// Null unless it is as simple as `counts[i] += x`.
Stmt as_one_atomic(const Stmt& stmt) {
  static const std::map<Op, Op> kAtomics = {{Op::Add, Op::AtomicAdd},   {Op::Sub, Op::AtomicAdd},
                                            {Op::Max, Op::AtomicMax},   {Op::Min, Op::AtomicMin},
                                            {Op::BitOr, Op::AtomicOr},  {Op::BitAnd, Op::AtomicAnd},
                                            {Op::BitXor, Op::AtomicXor}};
  const Store& store = *stmt.as<Store>();
  const Expr updated = in_own_type(store.value);
  const auto* value = updated.as<Call>();
  if (!value || !kAtomics.contains(value->op) || store.view.type.bits() < 16 ||
      count_accesses(stmt, store.view.storage) != 2)
    return {};
  const Expr old = load(store.view, store.indices);
  const bool is_first = equal(value->args[0], old);
  if (!is_first && (value->op == Op::Sub || !equal(value->args[1], old))) return {};
  const Expr& operand = value->args[is_first ? 1 : 0];
  return perform(stmt.location(), kAtomics.at(value->op),
                 {address(store.view, store.indices),
                  value->op == Op::Sub ? call(Op::Neg, {operand}) : operand, relaxed()});
}

// Whether all that it changes is the thread's own.
bool is_private(const Stmt& stmt) {
  return !contains_expr(stmt, [](const Expr& each) { return has_effect(each); }) &&
         !calls(stmt, [](const OpInfo& row) { return row.traits.varying; }) &&
         !contains(stmt,
                   [](const Stmt& each) { return is_collective(each) || each.as<Assert>(); }) &&
         !any_access(stmt, [](const Access& access) {
           return access.writes && access.view.space() != Space::Local;
         });
}

// Whether a second run of these private statements would overwrite all that the first has left.
bool starts_afresh(const Stmts& stmts) {
  IdSet stale;
  for_each_access(seq(stmts), [&](const Access& access) {
    if (access.writes) stale.insert(access.view.storage->id);
  });
  for (const Stmt& stmt : stmts) {
    visit(stmt, [&](const Stmt& each) {
      if (const auto* allocate = each.as<Allocate>()) stale.erase(allocate->storage->id);
    });
    const auto* store = stmt.as<Store>();
    if (store && as_ints(store->view.storage->shape) == Shape{1} &&
        count_accesses(stmt, store->view.storage) == 1)
      stale.erase(store->view.storage->id);
    if (any_access(stmt,
                   [&](const Access& access) { return stale.contains(access.view.storage->id); }))
      return false;
  }
  return true;
}

// `update` is private statements, and then the store.
Stmt as_retries(const Stmts& update) {
  const Stmt& stmt = update.back();
  const Store& store = *stmt.as<Store>();
  const Expr element = load(store.view, store.indices), target = address(store.view, store.indices);
  const auto variable = [&](const char* name, Type type) {
    return whole(make_storage(name, Space::Local, type, {int32(1)}, stmt.location()));
  };
  const View seen = variable("seen", store.view.type), pending = variable("is_pending", kBool);
  const Exprs first = {int32(0)};
  const auto from_seen = [&](const Stmt& part) {
    return rewrite_exprs(
        part, [&](const Expr& expr) { return equal(expr, element) ? load(seen, first) : expr; });
  };
  const Stmt bindings = from_seen(seq(Stmts(update.begin(), update.end() - 1)));
  const Expr value = from_seen(stmt).as<Store>()->value;
  // They are computed again after the store, so they must not depend on it.
  const auto moves_target = [&](const Access& access) {
    return access.writes && touches(stmt.with(Evaluate{element}), access.view.storage);
  };
  if (touches(bindings, store.view.storage) || uses_any(target, defined_vars(bindings)) ||
      !starts_afresh(statements(bindings)) || any_access(bindings, moves_target) ||
      count_accesses(stmt.with(Evaluate{element}), store.view.storage) > 1)
    return {};
  const Expr failed = call(Op::AtomicReplace, {target, load(seen, first), value, relaxed()});
  const Stmt attempt = seq(
      {stmt.with(Store{seen, first, call(store.view.type, Op::AtomicLoad, {target, relaxed()})}),
       refresh_definitions(seq({bindings, stmt.with(Store{pending, first, failed})}))});
  return seq({stmt.with(Allocate{seen.storage}), stmt.with(Allocate{pending.storage}),
              stmt.with(Store{pending, first, boolean(true)}),
              stmt.with(While{load(pending, first), attempt}), bindings});
}

// The store is the statement before `end`.
Stmt with_update_ending_at(const Stmts& stmts, Stmts::const_iterator end) {
  const Stmt& stmt = *(end - 1);
  const Store& store = *stmt.as<Store>();
  const Expr element = load(store.view, store.indices);
  const auto is_element = [&](const Expr& expr) { return equal(expr, element); };
  auto begin = end - 1;
  auto earlier = begin;
  while (earlier != stmts.begin() && is_private(*(earlier - 1)))
    if (contains_expr(*--earlier, is_element)) begin = earlier;
  const Stmts update(begin, end);
  if (!Sources(seq(update)).any(store.value, is_element)) return {};
  // In `Out[H[e]] = x` and `H[e] += 1`, the first is part of the update too.
  const Sources names(seq(stmts), Sources::Through::Values);
  const auto is_placed_by_it = [&](const Access& access) {
    return access.writes && std::ranges::any_of(access.indices, [&](const Expr& index) {
             return names.any(index, is_element);
           });
  };
  if (any_access(seq(Stmts(stmts.begin(), earlier)), is_placed_by_it)) return {};
  Stmt atomic = update.size() == 1 ? as_one_atomic(stmt) : Stmt();
  if (!atomic && !contains_expr(stmt, [](const Expr& expr) { return has_effect(expr); }))
    atomic = as_retries(update);
  return atomic ? seq({seq(Stmts(stmts.begin(), begin)), atomic, seq(Stmts(end, stmts.end()))})
                : Stmt();
}

}  // namespace

Stmt with_loaded_indices_named(const Stmt& body, const Function& function) {
  Stmts stmts = statements(body);
  for (auto place = stmts.begin(); place != stmts.end(); ++place) {
    *place = map_bodies(
        *place, [&](const Stmt& inner) { return with_loaded_indices_named(inner, function); });
    const auto* let = place->as<Let>();
    if (!let || !let->var.type().is_integer() || is_pure(let->value)) continue;
    // Past a barrier, another thread may have written it.
    const auto keeps_value = [&](const Stmt& stmt) {
      return (stmt.as<Let>() || stmt.as<Store>() || stmt.as<If>()) &&
             !calls(stmt, [](const OpInfo& row) { return row.traits.has_effect; }) &&
             is_independent(let->value, {}, written_storages(stmt, function));
    };
    for (auto later = place + 1; later != stmts.end() && keeps_value(*later); ++later)
      *later = rewrite_exprs(*later, [&](const Expr& expr) {
        return equal(expr, let->value) ? Expr(let->var) : expr;
      });
  }
  return std::ranges::equal(stmts, statements(body), &Stmt::same_as) ? body : seq(stmts);
}

Stmt with_atomic_update(const Stmt& body, const Stmt& store) {
  const Space space = store.as<Store>()->view.space();
  if ((space != Space::Shared && space != Space::Global) ||
      store.as<Store>()->value.type().lanes > 1)
    return {};
  const Stmts stmts = statements(body);
  const auto place =
      std::ranges::find_if(stmts, [&](const Stmt& each) { return each.same_as(store); });
  if (place != stmts.end()) return with_update_ending_at(stmts, place + 1);
  bool is_done = false;
  Stmts changed = stmts;
  for (Stmt& each : changed)
    each = map_bodies(each, [&](const Stmt& inner) {
      const Stmt atomic = with_atomic_update(inner, store);
      is_done |= static_cast<bool>(atomic);
      return atomic ? atomic : inner;
    });
  return is_done ? seq(changed) : Stmt();
}

}  // namespace tirc::passes
