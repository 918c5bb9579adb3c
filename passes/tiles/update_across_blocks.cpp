// Where several blocks may update one element of a tensor, each update is meant to count, as if the
// blocks ran one after another. So it becomes an atomic.
//
//   with kernel(64) as block:               with kernel(64) as block:
//       Sum[0] += X[block]          ->          atomic_add(Sum[0], X[block])
//
// That is so where the element does not depend on an axis of the grid, and no condition picks one
// block along it. Blocks that signal each other keep an order of their own, and are left alone.
#include <algorithm>

#include "passes/analysis/atomic_updates.h"
#include "passes/analysis/effects.h"
#include "passes/analysis/loop_accesses.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

constexpr auto kUpdatesTensor = [](const Stmt& stmt) {
  const auto* store = stmt.as<Store>();
  if (!store || store->view.space() != Space::Global) return false;
  const Expr element = load(store->view, store->indices);
  return contains(store->value, [&](const Expr& each) { return equal(each, element); });
};

bool is_common_to_blocks(const Store& store, const Var& axis, const Sources& sources, Site& site) {
  const Interval blocks = site.analyzer().bounds(axis);
  if (blocks.min >= blocks.max) return false;
  // What a block has put in its own tiles may follow from its number.
  const auto may_differ = [&](const Expr& expr) {
    return sources.any(expr, [&](const Expr& each) {
      const auto* loaded = each.as<Load>();
      const auto* called = each.as<Call>();
      return each.same_as(axis) || (called && info(called->op).traits.has_effect) ||
             (loaded && loaded->view.space() != Space::Global &&
              loaded->view.space() != Space::Local);
    });
  };
  const auto picks_block = [&](const Stmt& owner) {
    return owner.as<If>() &&
           std::ranges::any_of(conjuncts(owner.as<If>()->condition), [&](const Expr& part) {
             return as_call(part, Op::Eq) && is_pure(part) && uses(part, axis);
           });
  };
  return !may_differ(address(store.view, store.indices)) &&
         std::ranges::none_of(site.device_owners(), picks_block);
}

}  // namespace

void update_across_blocks(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& outer) {
    if (!contains(kernel, kUpdatesTensor)) return kernel;
    const Effects effects = effects_of(kernel, outer.function());
    if (effects.acquires > SyncScope::Block && effects.releases > SyncScope::Block) return kernel;
    const Sources sources(kernel);
    return outer.rewrite_inside(kernel, [&](const Stmt& stmt, Site& site) {
      const auto is_common = [&](const Var& axis) {
        return is_common_to_blocks(*stmt.as<Store>(), axis, sources, site);
      };
      return kUpdatesTensor(stmt) && std::ranges::any_of(kernel.as<Kernel>()->block_vars, is_common)
                 ? with_atomic_update(stmt, stmt)
                 : Stmt();
    });
  });
}

}  // namespace tirc::passes
