// Moves each allocation inwards, so that compact-buffers finds little touched where it stands.
//
//   S = allocate([1024], space="shared")       with kernel(...):
//   with kernel(...):                      ->      for k in range(64):
//       for k in range(64):                            S = allocate([1024], space="shared")
//           ... fill S, then read it ...               ... fill S, then read it ...
//
// A buffer enters a loop only if no iteration can read what an earlier one left. So an accumulator
// stops outside its reduction loop, and a sliding window outside the loop that slides it.
#include <algorithm>

#include "passes/blocks/footprint.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

bool has_axes(const Block& block) {
  return !block.spatial.empty() || !block.reduced.empty() || !block.ordered.empty();
}

bool writes(const Stmt& stmt, const Storage& storage) {
  return any_access(
      stmt, [&](const Access& access) { return access.view.storage == storage && access.writes; });
}

// Whether blocks vouch for every access, and none builds on what another iteration wrote.
bool blocks_allow(const Stmt& stmt, const Storage& storage, const Var& var, bool vouched) {
  if (!mentions(stmt, storage)) return true;
  if (const auto* block = stmt.as<Block>()) {
    if ((any_uses(block->reduced, var) || any_uses(block->ordered, var)) && writes(stmt, storage))
      return false;
    vouched = vouched || has_axes(*block);
  }
  bool allowed = true;
  for_each_own_access(
      stmt, [&](const Access& access) { allowed &= vouched || access.view.storage != storage; });
  for_each_body(stmt, [&](const Stmt& body) {
    allowed = allowed && blocks_allow(body, storage, var, vouched);
  });
  return allowed;
}

bool starts_by_reading(const Stmt& body, const Storage& storage) {
  bool reads = false;
  contains(body, [&](const Stmt& stmt) {
    bool written = false;
    for_each_own_access(stmt, [&](const Access& access) {
      if (access.view.storage != storage) return;
      reads |= !access.writes;
      written |= access.writes;
    });
    return reads || written;
  });
  return reads;
}

// Whether only some iterations read an element that stays put, as `x if i == 0 else S[0] + x` does.
bool picks_old_values(const For& loop, const Storage& storage) {
  const auto stays_put = [&](const Expr& part) {
    const auto* loaded = part.as<Load>();
    return loaded && loaded->view.storage == storage && !any_uses(loaded->indices, loop.var);
  };
  return contains(loop.body, [&](const Stmt& stmt) {
    return stmt.as<Store>() && stmt.as<Store>()->view.storage == storage &&
           contains_expr(stmt, [&](const Expr& expr) {
             return (as_call(expr, Op::Select) || as_call(expr, Op::IfThenElse)) &&
                    uses(expr.as<Call>()->args[0], loop.var) && contains(expr, stays_put);
           });
  });
}

// Whether each step of `var` adds the same number, other than 0.
bool moves_evenly(const Expr& expr, const Var& var, Analyzer& analyzer) {
  if (!expr.type().is_integer() || !is_pure(expr)) return false;
  return as_int(analyzer.simplify(substitute(expr, {{var.id(), var + 1}}) - expr)).value_or(0) != 0;
}

// Whether an iteration may skip a write and count on an earlier one. It does not where the guard
// only keeps a moving tile inside an edge.
bool skips_writes(const Stmt& stmt, const Storage& storage, const Var& var, IdSet varying,
                  Analyzer& analyzer) {
  const auto* branch = stmt.as<If>();
  const auto* loop = stmt.as<For>();
  if ((branch || (loop && uses_any(loop->extent, varying))) && writes(stmt, storage)) {
    const auto moves = [&](const Expr& expr) { return moves_evenly(expr, var, analyzer); };
    const bool stands_still = any_access(stmt, [&](const Access& access) {
      return access.writes && access.view.storage == storage &&
             std::none_of(access.indices.begin(), access.indices.end(), moves);
    });
    if (loop && stands_still) return true;
    for (const Expr& part : branch ? conjuncts(branch->condition) : Exprs()) {
      if (as_call(part, Op::ReductionStart) || (is_pure(part) && !uses_any(part, varying)))
        continue;
      const Call* test = as_call(part, Op::Le) ? part.as<Call>() : as_call(part, Op::Lt);
      const bool is_edge =
          test && test->args[0].type().is_integer() && moves(test->args[0] - test->args[1]);
      const bool has_other_write = branch->else_body && writes(branch->then_body, storage) &&
                                   writes(branch->else_body, storage);
      if (!has_other_write && (stands_still || !is_edge)) return true;
    }
  }
  bool skips = false;
  for_each_body(stmt, [&](const Stmt& body) {
    if (const auto* let = body.as<Let>()) varying.insert(let->var.id());
    skips = skips || skips_writes(body, storage, var, varying, analyzer);
  });
  return skips;
}

// Where the box that an iteration writes moves with the loop, it must hold what the iteration
// reads. Where only the elements inside it move, it is a ring that keeps earlier values.
bool reads_own_writes(const For& loop, const Storage& storage, Site& site) {
  const Analyzer::Scope scope(site.analyzer());
  site.analyzer().bind_range(loop.var, loop.extent);
  const auto [all, written] = footprint({Seq{statements(loop.body)}, {}}, storage, site);
  for (size_t dim = 0; dim < written.size(); ++dim) {
    if (!written[dim].base || !uses(written[dim].base, loop.var)) {
      if (any_access(loop.body, [&](const Access& access) {
            return access.writes && access.view.storage == storage &&
                   uses(site.analyzer().simplify(access.indices[dim]), loop.var);
          }))
        return false;
      continue;
    }
    const Span both = unite(written[dim], all[dim], site.analyzer());
    if (!both.base || both.min < written[dim].min || both.max > written[dim].max) return false;
  }
  return true;
}

// Whether an iteration may read what an earlier one left. Unless `vouched`, any may that has an
// access outside a block.
bool carries_values(const For& loop, const Storage& storage, bool vouched, Site& site) {
  return !is_int(loop.extent, 1) &&
         (!blocks_allow(loop.body, storage, loop.var, vouched) ||
          starts_by_reading(loop.body, storage) || picks_old_values(loop, storage) ||
          skips_writes(loop.body, storage, loop.var, {loop.var.id()}, site.analyzer()) ||
          !reads_own_writes(loop, storage, site));
}

// Whether the storage need not outlive a run of one body of `owner`.
bool can_enter(const Stmt& owner, const Allocate& allocate, Site& site) {
  const Storage& storage = allocate.storage;
  int users = 0;
  for_each_body(owner, [&](const Stmt& body) { users += mentions(body, storage); });
  if (users != 1 || mentions(map_bodies(owner, [](const Stmt&) { return seq({}); }), storage))
    return false;
  if (!site.enclosing<Kernel>()) {
    if (!contains_a<Kernel>(owner)) return false;
    // Nothing but global memory outlives a launch, so the host's loop must carry no value.
    const auto* repeats = owner.as<While>();
    if (repeats)
      return !carries_values(For{Var("trip", kInt32), int32(INT32_MAX), repeats->body}, storage,
                             true, site);
    return !owner.as<For>() || !carries_values(*owner.as<For>(), storage, true, site);
  }
  if (!allocate.compactable) return false;
  if (owner.as<Block>() || owner.as<If>() || is_bound_loop(owner)) return true;
  const auto* loop = owner.as<For>();
  if (!loop || loop->loop_kind == ForKind::Vectorized) return false;
  return !carries_values(*loop, storage, false, site);
}

// Null if the allocation at `position` stays where it is.
Stmt* destination(Stmts& stmts, size_t position, Site& site) {
  const Allocate& allocate = *stmts[position].as<Allocate>();
  const bool on_host = !site.enclosing<Kernel>();
  if (allocate.storage->space == Space::Global || !(on_host || allocate.compactable))
    return nullptr;
  const auto is_user = [&](const Stmt& stmt) { return mentions(stmt, allocate.storage); };
  const auto rest = stmts.begin() + static_cast<ptrdiff_t>(position);
  auto user = std::find_if(rest, stmts.end(), is_user);
  if (user == stmts.end()) {
    // It counts against the limits of the next kernel.
    user = std::find_if(rest, stmts.end(), contains_a<Kernel>);
    return user == stmts.end() ? nullptr : &*user;
  }
  const bool is_alone = std::none_of(user + 1, stmts.end(), is_user);
  return is_alone && can_enter(*user, allocate, site) ? &*user : nullptr;
}

Stmt with_allocation(const Stmt& owner, const Stmt& allocation) {
  const Storage& storage = allocation.as<Allocate>()->storage;
  const bool is_used = mentions(owner, storage);
  bool placed = false;
  return map_bodies(owner, [&](const Stmt& body) {
    if (placed || (is_used && !mentions(body, storage))) return body;
    placed = true;
    return seq({allocation, body});
  });
}

Stmt sink(const Stmt& body, Site& site) {
  if (!body.as<Seq>()) return {};
  Stmts stmts = body.as<Seq>()->stmts;
  for (size_t position = stmts.size(); position-- > 0;) {
    Stmt* owner = stmts[position].as<Allocate>() ? destination(stmts, position, site) : nullptr;
    if (!owner) continue;
    *owner = with_allocation(*owner, stmts[position]);
    stmts.erase(stmts.begin() + static_cast<ptrdiff_t>(position));
  }
  return seq({site.rewrite_inside(
      body.with(Seq{stmts}), [](const Stmt& stmt, Site& inside) { return sink(stmt, inside); })});
}

}  // namespace

void place_allocations(Module& module, const PassContext& /*context*/) {
  const auto on_host = [](const auto& self, const Stmt& stmt) -> bool {
    bool found = stmt.as<Allocate>() && stmt.as<Allocate>()->storage->space != Space::Global;
    if (!stmt.as<Kernel>())
      for_each_body(stmt, [&](const Stmt& body) { found |= self(self, body); });
    return found;
  };
  const Stmt& body = module.host.body;
  if (contains_a<Block>(body) || on_host(on_host, body))
    Site::rewrite(module, [](const Stmt& stmt, Site& site) { return sink(stmt, site); });
}

}  // namespace tirc::passes
