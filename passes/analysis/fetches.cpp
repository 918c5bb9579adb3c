#include "passes/analysis/fetches.h"

#include <algorithm>

#include "passes/analysis/effects.h"
#include "passes/analysis/scheduling.h"

namespace tirc::passes {
namespace {

// The shared storage of which a Parallel loop sets every element, one in each iteration; else null.
Storage gathered_tile(const Stmt& stmt) {
  const auto* loop = stmt.as<Parallel>();
  if (!loop || is_empty(loop->body)) return nullptr;
  const auto target = [&](const Stmt& last) -> Storage {
    const auto* store = last.as<Store>();
    const bool fills = store && store->view.space() == Space::Shared && is_whole(store->view) &&
                       as_ints(loop->extents) && equal(loop->extents, store->view.shape) &&
                       equal(store->indices, Exprs(loop->vars.begin(), loop->vars.end()));
    return fills ? store->view.storage : nullptr;
  };
  const Stmt last = statements(loop->body).back();
  const auto* branch = last.as<If>();
  if (!branch) return target(last);
  return target(branch->then_body) == target(branch->else_body) ? target(branch->then_body)
                                                                : nullptr;
}

}  // namespace

int64_t Fetch::bytes() const {
  return element_count(*as_ints(storage->shape)) * storage->type.bytes();
}

int Fetch::stages() const {
  int stages = 0;
  for (const Stmt& owner : owners)
    if (owner.as<For>() && owner.as<For>()->stages > 0) stages = owner.as<For>()->stages;
  return stages;
}

bool fills_tile(const Stmt& stmt) {
  const auto* copy = stmt.as<Copy>();
  if (!copy || copy->op != Op::TileCopy) return false;
  const View& tile = copy->destination.view;
  return is_whole(tile) && as_ints(tile.shape) && equal(copy->destination.extents, tile.shape) &&
         equal(copy->destination.origin, whole_region(tile).origin) &&
         count_accesses(stmt, tile.storage) == 1;
}

bool fills_shared_tile(const Stmt& stmt) {
  return fills_tile(stmt) && stmt.as<Copy>()->destination.view.space() == Space::Shared;
}

Fetches::Fetches(const Stmt& scope, const Stmt& kernel, const Function& function)
    : kernel_(kernel),
      function_(function),
      written_(changed_storages(effects_during(scope, kernel, function), kernel, function)) {
  for (const Var& var : kernel.as<Kernel>()->thread_vars) unpredictable_vars_.insert(var.id());
  visit(kernel, [&](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    if (allocate && allocate->self_ordered) self_ordered_.insert(allocate->storage->id);
  });
  if (can_leave(scope) || waits_by_hand(scope)) return;

  // Each variable counts as repeatable until a search fails to reach one of its stores.
  visit(scope, [&](const Stmt& stmt) {
    if (const auto* allocate = stmt.as<Allocate>();
        allocate && is_scalar_variable(*allocate->storage)) {
      written_.erase(allocate->storage->id);
      repeatable_.insert(allocate->storage->id);
    }
  });
  for (bool settled = false; !settled;) {
    fetches_.clear();
    reached_stores_.clear();
    Stmts owners;
    search(scope, owners);
    settled = true;
    for_each_access(scope, [&](const Access& access) {
      const uint64_t id = access.view.storage->id;
      if (!access.writes || reached_stores_[id]-- > 0 || repeatable_.erase(id) == 0) return;
      written_.insert(id);
      settled = false;
    });
  }
}

void Fetches::search(const Stmt& body, Stmts& owners) {
  const Stmts stmts = statements(body);
  for (size_t position = 0; position < stmts.size(); ++position) {
    const Stmt& stmt = stmts[position];
    if (!is_predictable(stmt)) {
      for (const Var& var : bound_vars(stmt)) unpredictable_vars_.insert(var.id());
    } else if (stmt.as<If>() || (stmt.as<For>() && !can_leave(stmt.as<For>()->body))) {
      owners.push_back(stmt);
      for_each_body(stmt, [&](const Stmt& inner) { search(inner, owners); });
      owners.pop_back();
    } else if (const auto* store = stmt.as<Store>()) {
      ++reached_stores_[store->view.storage->id];
    } else if (const Storage tile = fetched_tile(stmts, position)) {
      fetches_.push_back({stmt, tile, owners});
    }
  }
}

bool Fetches::is_predictable(const Stmt& stmt) const {
  bool predictable = true;
  for_each_expr(stmt, [&](const Expr& expr) {
    predictable = predictable && is_independent(expr, unpredictable_vars_, written_);
  });
  return predictable;
}

bool Fetches::is_repeatable(const Stmt& stmt) const {
  if (const auto* store = stmt.as<Store>()) return repeatable_.contains(store->view.storage->id);
  return stmt.as<Allocate>() && repeatable_.contains(stmt.as<Allocate>()->storage->id);
}

Storage Fetches::fetched_tile(const Stmts& body, size_t position) const {
  const Stmt& stmt = body[position];
  Storage tile =
      fills_shared_tile(stmt) ? stmt.as<Copy>()->destination.view.storage : gathered_tile(stmt);
  if (!tile || self_ordered_.contains(tile->id) ||
      contains(stmt, [&](const Stmt& each) { return !is_predictable(each); }))
    return nullptr;
  if (const auto* copy = stmt.as<Copy>();
      copy && (copy->source.view.space() != Space::Global ||
               written_.contains(copy->source.view.storage->id)))
    return nullptr;
  // It may be issued together with a later copy, and must then still mean the same.
  for (size_t later = position + 1, changed = 0; later < body.size(); ++later) {
    if (changed && fills_shared_tile(body[later])) return nullptr;
    changed += any_access(body[later], [&](const Access& access) {
      return access.writes && repeatable_.contains(access.view.storage->id) &&
             touches(stmt, access.view.storage);
    });
  }
  // Its read lasts until the tile's first use, so nothing before that may say that it is done.
  for (size_t later = position + 1; later < body.size(); ++later) {
    if (effects_of(body[later], function_).releases > SyncScope::ThreadSet) return nullptr;
    if (touches(body[later], tile)) break;
  }
  const Stmt rest = seq(Stmts(body.begin() + position + 1, body.end()));
  const int uses = count_accesses(rest, tile);
  const bool read_only = !any_access(
      rest, [&](const Access& access) { return access.writes && access.view.storage == tile; });
  return uses > 0 && read_only && uses + count_accesses(stmt, tile) == count_accesses(kernel_, tile)
             ? tile
             : nullptr;
}

void Fetches::keep_if(FunctionRef<bool(const Fetch&)> predicate) {
  std::erase_if(fetches_, [&](const Fetch& fetch) { return !predicate(fetch); });
}

const Fetch* Fetches::find(const Stmt& stmt) const {
  const auto found = std::find_if(fetches_.begin(), fetches_.end(),
                                  [&](const Fetch& fetch) { return fetch.copy.same_as(stmt); });
  return found == fetches_.end() ? nullptr : &*found;
}

Stmt Fetches::slice(const Stmt& stmt, FunctionRef<Stmt(const Fetch&)> issue) const {
  if (const Fetch* fetch = find(stmt)) return issue(*fetch);
  // What the slice may be known to satisfy stays with it.
  const Call* assumption = as_call(stmt, Op::Assume);
  if (assumption ? is_independent(assumption->args[0], unpredictable_vars_, written_)
                 : (stmt.as<Let>() || stmt.as<Assert>()) && is_predictable(stmt))
    return stmt;
  if (!contains(stmt, [&](const Stmt& each) { return find(each) || is_repeatable(each); }))
    return seq({});
  Stmt sliced = map_bodies(stmt, [&](const Stmt& body) { return slice(body, issue); });
  if (!sliced.as<For>()) return sliced;
  For loop = *sliced.as<For>();
  loop.stages = 0;
  return sliced.with(loop);
}

Stmt with_versions(const Stmt& stmt, const std::map<uint64_t, Expr>& versions) {
  return rewrite_views(stmt, [&](const View& view) {
    View result = view;
    if (versions.contains(view.storage->id)) result.version = versions.at(view.storage->id);
    return result;
  });
}

}  // namespace tirc::passes
