#include "passes/memory/sink_tiles.h"

#include <algorithm>

#include "ir/arith/evaluator.h"
#include "passes/analysis/accesses.h"

namespace tirc::passes {
namespace {

bool stores_every_element(const Parallel& loop, const Store& store) {
  const Storage& tile = store.view.storage;
  const std::optional<Shape> extents = as_ints(loop.extents), shape = as_ints(tile->shape);
  const std::optional<Evaluator> offset =
      Evaluator::prepare(logical_offset(store.view, store.indices, kInt32), loop.vars);
  if (!extents || !shape || !offset || store.view.type != tile->type ||
      element_count(*extents) != element_count(*shape))
    return false;
  std::vector<bool> is_stored(element_count(*shape));
  const Layout order = row_major_layout(*extents);
  for (int64_t point = 0; point < order.slots(); ++point) {
    const int64_t element = (*offset)(order.coordinates(0, point));
    if (element < 0 || element >= std::ssize(is_stored) || is_stored[element]) return false;
    is_stored[element] = true;
  }
  return true;
}

bool overwrites(const Stmt& stmt, const Storage& tile) {
  const auto* loop = stmt.as<Parallel>();
  if (!loop || can_leave(loop->body) || any_access(stmt, [&](const Access& access) {
        return access.view.storage == tile && access.reads;
      }))
    return false;
  return std::ranges::any_of(statements(loop->body), [&](const Stmt& each) {
    const auto* store = each.as<Store>();
    return store && store->view.storage == tile && stores_every_element(*loop, *store);
  });
}

// Whether every access is over when its statement is, and no other thread set has a part in it.
bool is_used_in_step(const Stmt& loop, const Storage& tile) {
  return !contains(loop, [&](const Stmt& stmt) {
    const bool may_outlast =
        stmt.as<ThreadSet>() || (stmt.as<Gemm>() && stmt.as<Gemm>()->op != Op::TileGemm);
    return may_outlast && touches(stmt, tile);
  }) && !any_access(loop, [&](const Access& access) {
    return access.view.storage == tile &&
           (access.form == Access::Form::Address || access.traits.asynchronous);
  });
}

// Null unless `user`, the only statement that touches the tile, can take its allocation.
Stmt with_allocation(const Stmt& user, const Stmt& allocation) {
  const Storage& tile = allocation.as<Allocate>()->storage;
  if (!user.as<For>() || !is_sequential_loop(user) || !is_used_in_step(user, tile) ||
      !is_pure(user.as<For>()->extent))
    return {};
  Stmts body = statements(user.as<For>()->body);
  const auto first = std::ranges::find_if(body, [&](const Stmt& s) { return touches(s, tile); });
  if (first == body.end() || !overwrites(*first, tile)) return {};
  body.insert(first, allocation);
  return map_bodies(user, [&](const Stmt&) { return seq(body); });
}

Stmt sink(const Stmt& body) {
  Stmts stmts = statements(body);
  for (Stmt& stmt : stmts) {
    const auto* allocate = stmt.as<Allocate>();
    if (!allocate || allocate->storage->space != Space::Shared || allocate->versions > 1 ||
        allocate->self_ordered)
      continue;
    const auto uses_tile = [&](const Stmt& each) { return touches(each, allocate->storage); };
    if (std::ranges::count_if(stmts, uses_tile) != 1) continue;
    Stmt& user = *std::ranges::find_if(stmts, uses_tile);
    if (const Stmt moved = with_allocation(user, stmt)) {
      user = moved;
      stmt = seq({});
    }
  }
  for (Stmt& stmt : stmts) stmt = map_bodies(stmt, [](const Stmt& inner) { return sink(inner); });
  return seq(stmts);
}

}  // namespace

Stmt sink_tiles_into_loops(const Stmt& kernel) {
  return map_bodies(kernel, [](const Stmt& body) { return sink(body); });
}

}  // namespace tirc::passes
