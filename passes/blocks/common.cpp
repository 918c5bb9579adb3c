#include "passes/blocks/common.h"

#include <algorithm>

#include "passes/analysis/allocations.h"

namespace tirc::passes {

bool is_bound_loop(const Stmt& stmt) {
  return stmt.as<For>() && stmt.as<For>()->loop_kind >= ForKind::VirtualThread;
}

bool is_device_code(const Stmt& stmt) { return is_bound_loop(stmt) || stmt.as<Kernel>(); }

bool any_uses(const Exprs& exprs, const Var& var) {
  return std::any_of(exprs.begin(), exprs.end(), [&](const Expr& expr) { return uses(expr, var); });
}

bool uses_any(const Expr& expr, const IdSet& vars) {
  return contains(expr, [&](const Expr& each) {
    return each.as<Variable>() && vars.contains(each.as<Variable>()->id);
  });
}

Exprs conjuncts(const Expr& condition) {
  const Call* both = as_call(condition, Op::And);
  if (!both) return {condition};
  Exprs all = conjuncts(both->args[0]);
  for (const Expr& more : conjuncts(both->args[1])) all.push_back(more);
  return all;
}

Expr flat_thread(const Kernel& kernel) {
  Expr thread = int32(0);
  for (size_t axis = kernel.threads.size(); axis-- > 0;)
    thread = thread * kernel.threads[axis] + kernel.thread_vars[axis];
  return thread;
}

bool mentions(const Stmt& stmt, const Storage& storage) {
  const auto is_of_it = [&](const Region& window) { return window.view.storage == storage; };
  return touches(stmt, storage) || contains(stmt, [&](const Stmt& each) {
           const auto* block = each.as<Block>();
           return block && std::any_of(block->windows.begin(), block->windows.end(), is_of_it);
         });
}

Stmt move_to_space(const Stmt& stmt, const Storage& storage, Space space) {
  const Storage moved =
      make_storage(storage->name, space, storage->type, storage->shape, storage->location);
  const Stmt viewed = rewrite_views(stmt, [&](View view) {
    if (view.storage == storage) view.storage = moved;
    return view;
  });
  return edit_allocations(viewed, [&](Allocate& allocate) {
    if (allocate.storage == storage) allocate.storage = moved;
  });
}

Stmt multiply_versions(const Stmt& stmt, const IdSet& storages, int count) {
  return edit_allocations(stmt, [&](Allocate& allocate) {
    if (storages.contains(allocate.storage->id)) allocate.versions *= count;
  });
}

Stmt select_version(const Stmt& stmt, const IdSet& storages, int count, const Expr& index) {
  return rewrite_views(stmt, [&](View view) {
    if (storages.contains(view.storage->id))
      view.version = (view.version ? view.version * count : int32(0)) + cast(kInt32, index);
    return view;
  });
}

}  // namespace tirc::passes
