#include "passes/blocks/common.h"

#include <algorithm>

#include "passes/analysis/allocations.h"

namespace tirc::passes {

bool is_thread_loop(const Stmt& stmt) {
  return stmt.as<For>() && stmt.as<For>()->loop_kind >= ForKind::ThreadX;
}

bool binds_threads(const Stmt& stmt) {
  return contains(stmt, [](const Stmt& each) { return is_thread_loop(each); });
}

bool is_block_loop(const Stmt& stmt) {
  return stmt.as<For>() && stmt.as<For>()->loop_kind >= ForKind::BlockX && !is_thread_loop(stmt);
}

unsigned axis_bit(const For& loop) {
  return 1U << (static_cast<int>(loop.loop_kind) - static_cast<int>(ForKind::BlockX));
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
  return edit_allocations(replace_storage(stmt, storage, moved), [&](Allocate& allocate) {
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

Stmt assign(const Location& location, const Expr& element, const Expr& value) {
  return {Store{element.as<Load>()->view, element.as<Load>()->indices, value}, location};
}

}  // namespace tirc::passes
