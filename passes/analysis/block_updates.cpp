#include "passes/analysis/block_updates.h"

#include <map>

#include "passes/analysis/effects.h"

namespace tirc::passes {
namespace {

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

}  // namespace

bool updates_common_element(const Stmt& stmt, const Uniformity& uniformity,
                            const Function& function) {
  const auto* store = stmt.as<Store>();
  if (!store || (store->view.space() != Space::Shared && store->view.space() != Space::Global))
    return false;
  return uniformity.is_uniform(address(store->view, store->indices)) &&
         any_access(stmt, [&](const Access& access) {
           return access.reads && may_alias(access.view.storage, store->view.storage, function);
         });
}

Stmt as_atomic_update(const Stmt& stmt) {
  static const std::map<Op, Op> kAtomics = {{Op::Add, Op::AtomicAdd},   {Op::Sub, Op::AtomicAdd},
                                            {Op::Max, Op::AtomicMax},   {Op::Min, Op::AtomicMin},
                                            {Op::BitOr, Op::AtomicOr},  {Op::BitAnd, Op::AtomicAnd},
                                            {Op::BitXor, Op::AtomicXor}};
  const Store& store = *stmt.as<Store>();
  const Expr updated = in_own_type(store.value);
  const auto* value = updated.as<Call>();
  if (!value || !kAtomics.contains(value->op) || store.value.type().lanes > 1 ||
      store.view.type.bits() < 16 || count_accesses(stmt, store.view.storage) != 2 ||
      (store.view.space() != Space::Shared && store.view.space() != Space::Global))
    return {};
  const Expr old = load(store.view, store.indices);
  const bool is_first = equal(value->args[0], old);
  if (!is_first && (value->op == Op::Sub || !equal(value->args[1], old))) return {};
  const Expr& operand = value->args[is_first ? 1 : 0];
  return perform(stmt.location(), kAtomics.at(value->op),
                 {address(store.view, store.indices),
                  value->op == Op::Sub ? call(Op::Neg, {operand}) : operand,
                  int32(static_cast<int>(MemoryOrder::Relaxed))});
}

}  // namespace tirc::passes
