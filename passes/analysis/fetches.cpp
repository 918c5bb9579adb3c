#include "passes/analysis/fetches.h"

#include <algorithm>

#include "passes/analysis/allocations.h"
#include "passes/analysis/scheduling.h"
#include "passes/analysis/tile_fills.h"

namespace tirc::passes {
namespace {

bool is_launch_wait(const Stmt& stmt) { return as_call(stmt, Op::GridDependencyWait) != nullptr; }

bool is_loop_exit(const Stmt& stmt) {
  return as_call(stmt, Op::Break) || as_call(stmt, Op::Continue);
}

bool is_pipelined(const Stmt& stmt) { return requested_stages(stmt) > 0; }

}  // namespace

int requested_stages(const Stmt& stmt) {
  if (const auto* loop = stmt.as<For>()) return loop->stages;
  // A `while` has no way to ask.
  constexpr int kStagesOfWhile = 2;
  const auto* loop = stmt.as<While>();
  return loop && contains_a<Gemm>(stmt) &&
                 !contains(loop->body, [](const Stmt& each) { return is_pipelined(each); })
             ? kStagesOfWhile
             : 0;
}

int64_t Fetch::bytes() const { return tile_bytes(storage); }

int Fetch::stages() const {
  const auto owner = std::find_if(owners.rbegin(), owners.rend(), is_pipelined);
  return owner == owners.rend() ? 0 : requested_stages(*owner);
}

Fetches::Fetches(const Stmt& scope, const Stmt& kernel, const Function& function, bool has_gates)
    : scope_(scope), kernel_(kernel), function_(function), may_gate_(has_gates) {
  visit(kernel, [&](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    if (allocate && allocate->self_ordered) self_ordered_.insert(allocate->storage->id);
  });
  if (can_leave(scope) || waits_by_hand(scope)) return;
  settle();
  int waits = 0;
  visit(scope, [&](const Stmt& stmt) { waits += is_launch_wait(stmt); });
  if (reached_.waits < waits) {
    repeats_waits_ = false;
    settle();
  }
  place_gates();
}

Stmt Fetches::without_repeated_waits(const Stmt& stmt) const {
  return rewrite(stmt, [&](const Stmt& each) {
    return repeats_waits_ && is_launch_wait(each) ? seq({}) : each;
  });
}

void Fetches::find_changing_storages() {
  const auto add_changes = [&](const Stmt& part) {
    changing_.merge(changed_storages(
        effects_during(without_repeated_waits(part), kernel_, function_), kernel_, function_));
  };
  changing_ = self_ordered_;
  if (!may_gate_) add_changes(scope_);
  visit(scope_, [&](const Stmt& stmt) {
    if (may_gate_ && is_pipelined(stmt)) add_changes(stmt);
    // A gate does not wait for an asynchronous write.
    for_each_own_access(stmt, [&](const Access& access) {
      if (access.writes && access.traits.asynchronous) changing_.insert(access.view.storage->id);
    });
    const auto* allocate = stmt.as<Allocate>();
    if (!allocate) return;
    const StorageFields& storage = *allocate->storage;
    if (!may_gate_ || storage.space != Space::Shared || !as_ints(storage.shape))
      changing_.insert(storage.id);
  });
}

// Each variable counts as repeatable until a search fails to reach one of its stores.
void Fetches::settle() {
  find_changing_storages();
  unpredictable_vars_.clear();
  for (const Var& var : kernel_.as<Kernel>()->thread_vars) unpredictable_vars_.insert(var.id());
  visit(scope_, [&](const Stmt& stmt) {
    if (const auto* allocate = stmt.as<Allocate>();
        allocate && is_scalar_variable(*allocate->storage)) {
      changing_.erase(allocate->storage->id);
      repeatable_.insert(allocate->storage->id);
    }
  });
  for (bool settled = false; !settled;) {
    fetches_.clear();
    reached_ = {};
    Stmts owners;
    search(scope_, owners);
    settled = true;
    for_each_access(scope_, [&](const Access& access) {
      const uint64_t id = access.view.storage->id;
      if (!access.writes || reached_.stores[id]-- > 0 || repeatable_.erase(id) == 0) return;
      changing_.insert(id);
      settled = false;
    });
  }
}

// False if the slice cannot tell when control leaves `body`.
bool Fetches::search(const Stmt& body, Stmts& owners) {
  const Stmts stmts = statements(body);
  bool follows_exits = true;
  for (size_t position = 0; position < stmts.size(); ++position) {
    const Stmt& stmt = stmts[position];
    if (const Storage tile = loaded_shared_tile(stmt)) {
      std::string obstacle = find_obstacle(stmts, position, tile);
      if (obstacle.empty()) fetches_.push_back({stmt, tile, owners});
      obstacles_[stmt.identity()] = std::move(obstacle);
    } else if (is_launch_wait(stmt) || is_loop_exit(stmt)) {
      reached_.waits += is_launch_wait(stmt);
    } else if (!is_predictable(stmt)) {
      for (const Var& var : bound_vars(stmt)) unpredictable_vars_.insert(var.id());
      follows_exits = follows_exits && !can_leave(stmt);
    } else if (stmt.as<If>() || is_sequential_loop(stmt)) {
      follows_exits = enter(stmt, owners) && follows_exits;
    } else if (const auto* store = stmt.as<Store>()) {
      ++reached_.stores[store->view.storage->id];
    } else {
      follows_exits = follows_exits && !can_leave(stmt);
    }
  }
  return follows_exits;
}

bool Fetches::enter(const Stmt& stmt, Stmts& owners) {
  const bool is_loop = is_sequential_loop(stmt);
  const Reached before = is_loop ? reached_ : Reached();
  const size_t known = fetches_.size();
  reached_.entered.insert(stmt.identity());
  owners.push_back(stmt);
  bool follows_exits = true;
  for_each_body(stmt,
                [&](const Stmt& inner) { follows_exits = search(inner, owners) && follows_exits; });
  owners.pop_back();
  if (follows_exits || !is_loop) return follows_exits;
  for (size_t index = known; index < fetches_.size(); ++index)
    obstacles_[fetches_[index].fill.identity()] = "the loop may end on a value that it computes";
  fetches_.resize(known);
  reached_ = before;
  return true;
}

bool Fetches::is_predictable(const Stmt& stmt) const {
  bool predictable = true;
  for_each_expr(stmt, [&](const Expr& expr) {
    predictable = predictable && is_independent(expr, unpredictable_vars_, changing_);
  });
  return predictable;
}

bool Fetches::is_repeatable(const Stmt& stmt) const {
  if (const auto* store = stmt.as<Store>()) return repeatable_.contains(store->view.storage->id);
  if (const auto* allocate = stmt.as<Allocate>())
    return repeatable_.contains(allocate->storage->id);
  return repeats_waits_ && is_launch_wait(stmt);
}

std::string Fetches::find_obstacle(const Stmts& body, size_t position, const Storage& tile) const {
  const Stmt& fill = body[position];
  if (self_ordered_.contains(tile->id)) return "its tile already has stages";
  const Effects own = effects_of(fill, function_);
  for (const auto& [id, storage] : own.reads)
    if (changing_.contains(id))
      return fmt::format("'{}' may change before the load is due", storage->name);
  if (contains(fill, [&](const Stmt& each) { return !is_predictable(each); }))
    return "its indices depend on the thread, or on what the loop computes";
  // It may be issued together with a later fetch, and must then still mean the same.
  bool is_stale = false;
  for (size_t later = position + 1; later < body.size(); ++later) {
    if (is_stale && loaded_shared_tile(body[later]))
      return "a variable in its indices changes before the next load";
    is_stale = is_stale || any_access(body[later], [&](const Access& access) {
                 const uint64_t id = access.view.storage->id;
                 return access.writes && repeatable_.contains(id) && own.reads.contains(id);
               });
  }
  return check_uses(body, position, tile);
}

std::string Fetches::check_uses(const Stmts& body, size_t position, const Storage& tile) const {
  const auto last = std::find_if(body.rbegin(), body.rend(),
                                 [&](const Stmt& each) { return touches(each, tile); });
  const Stmt uses = seq(Stmts(body.begin() + position + 1, last.base()));
  if (is_empty(uses) || count_accesses(uses, tile) + count_accesses(body[position], tile) !=
                            count_accesses(kernel_, tile))
    return fmt::format("'{}' is also used before it, or outside its block", tile->name);
  if (can_leave(uses)) return "a `break` or `continue` stands between it and the tile's last use";
  const bool is_disturbed = contains(uses, [&](const Stmt& each) {
    bool found = false;
    for_each_own_access(each, [&](const Access& access) {
      const auto* copy = each.as<Copy>();
      const bool lingers = copy ? info(copy->op).traits.asynchronous
                                : access.traits.asynchronous && !each.as<Gemm>();
      found = found || (access.view.storage == tile && (access.writes || lingers));
    });
    return found;
  });
  return is_disturbed ? fmt::format("'{}' is written, or read asynchronously, after it", tile->name)
                      : "";
}

void Fetches::keep_if(FunctionRef<bool(const Fetch&)> predicate) {
  std::erase_if(fetches_, [&](const Fetch& fetch) { return !predicate(fetch); });
  place_gates();
}

const Fetch* Fetches::find(const Stmt& stmt) const {
  const auto found = std::find_if(fetches_.begin(), fetches_.end(),
                                  [&](const Fetch& fetch) { return fetch.fill.same_as(stmt); });
  return found == fetches_.end() ? nullptr : &*found;
}

std::string Fetches::obstacle(const Stmt& fill) const {
  if (can_leave(scope_)) return "the loop has a `break`, a `continue` or a return";
  if (waits_by_hand(scope_)) return "the loop has asynchronous work that is awaited by hand";
  const auto found = obstacles_.find(fill.identity());
  return found == obstacles_.end() ? "whether it runs depends on what the loop computes"
                                   : found->second;
}

bool Fetches::must_land_before(const Fetch& fetch, const Stmt& stmt) const {
  if (touches(stmt, fetch.storage)) return true;
  // A call may be in place, so a write to any tensor counts.
  const Effects effects = effects_of(stmt, function_);
  return effects.releases > SyncScope::Block ||
         std::ranges::any_of(
             effects.writes,
             [](const auto& entry) { return entry.second->space == Space::Global; }) ||
         (has_gates() && contains(stmt, [&](const Stmt& each) { return is_gated(each); }));
}

bool Fetches::is_shared_table(const Storage& storage) const {
  return storage->space == Space::Shared && read_by_slice_.contains(storage->id);
}

// Whether the slice keeps at least part of a statement that is no fetch.
bool Fetches::is_in_slice(const Stmt& stmt) const {
  if (stmt.as<Let>() || stmt.as<Assert>()) return is_predictable(stmt);
  // What the slice may be known to satisfy stays with it.
  if (const Call* assumption = as_call(stmt, Op::Assume))
    return is_independent(assumption->args[0], unpredictable_vars_, changing_);
  if (!reached_.entered.contains(stmt.identity())) return is_repeatable(stmt) || is_loop_exit(stmt);
  return can_leave(stmt) ||
         contains(stmt, [&](const Stmt& each) { return find(each) || is_repeatable(each); });
}

Stmt Fetches::slice(const Stmt& stmt, FunctionRef<Stmt(const Fetch&)> issue,
                    const Stmt& gate) const {
  const auto slice_body = [&](const Stmt& body) { return slice(body, issue, gate); };
  if (stmt.as<Seq>()) return map_bodies(stmt, slice_body);
  if (const Fetch* fetch = find(stmt)) return issue(*fetch);
  if (!is_in_slice(stmt)) return is_gated(stmt) ? gate : seq({});
  Stmt sliced = map_bodies(stmt, slice_body);
  if (!sliced.as<For>()) return sliced;
  For loop = *sliced.as<For>();
  loop.stages = 0;
  return sliced.with(loop);
}

void Fetches::place_gates() {
  gated_.clear();
  if (fetches_.empty() || !scope_.same_as(kernel_.as<Kernel>()->body)) return;
  const auto whole_fetch = [](const Fetch& fetch) { return fetch.fill; };
  // A table that the slice reads is for the consumers to load.
  read_by_slice_ = effects_of(slice(scope_, whole_fetch), function_).reads;
  std::erase_if(fetches_, [&](const Fetch& fetch) { return is_shared_table(fetch.storage); });
  read_by_slice_ = effects_of(slice(scope_, whole_fetch), function_).reads;
  // The consumers wait for each fetch, but not for what only steers the producer. Once they have
  // signalled, that may change too.
  const bool is_steered =
      touches(slice(scope_, [](const Fetch&) { return seq({}); }), Space::Global);
  const auto place = [&](const auto& self, const Stmt& stmt) -> void {
    if (find(stmt)) return;
    if (stmt.as<Seq>() || is_in_slice(stmt))
      return for_each_body(stmt, [&](const Stmt& body) { self(self, body); });
    const Effects effects = effects_during(stmt, kernel_, function_);
    const auto is_changed = [&](const auto& read) {
      return may_change(effects, read.second, function_);
    };
    if ((is_steered && effects.releases > SyncScope::Block) ||
        (may_gate_ && std::ranges::any_of(read_by_slice_, is_changed)))
      gated_.insert(stmt.identity());
  };
  place(place, scope_);
}

Stmt with_versions(const Stmt& stmt, const std::map<uint64_t, Expr>& versions) {
  return rewrite_views(stmt, [&](const View& view) {
    View result = view;
    if (versions.contains(view.storage->id)) result.version = versions.at(view.storage->id);
    return result;
  });
}

}  // namespace tirc::passes
