// Makes one statement of what fills one tile in a pipelined loop, since a fetch is one statement.
//
//   for p in range(4):                         for p in range(4):
//       page = Pages[p]                            page = Pages[p]
//       copy(K[page], k[16 * p])       ->          copy(K[page], k[16 * p])
//       copy(V[page], v[16 * p])               for p in range(4):
//                                                  page = Pages[p]
//                                                  copy(V[page], v[16 * p])
//
// A gather into several tiles is split likewise, as is a branch that fills the same tiles in both
// its arms. Copies that stand side by side go into a loop of one iteration.
#include <algorithm>

#include "passes/analysis/fetches.h"
#include "passes/analysis/tile_fills.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// Statements that write one shared tile each, and bindings. No tile is read, so only the writes to
// one tile have an order.
struct Run {
  Stmts bindings;
  std::vector<std::pair<Storage, Stmts>> tiles;

  bool add(const Stmt& stmt, const Function& function) {
    const Effects effects = effects_of(stmt, function);
    const auto is_shared = [](const auto& entry) { return entry.second->space == Space::Shared; };
    bool acts = false;
    for_each_expr(stmt, [&](const Expr& expr) { acts = acts || has_effect(expr); });
    if (acts || std::ranges::any_of(effects.reads, [&](const auto& entry) {
          return is_shared(entry) && (!as_ints(entry.second->shape) || writes(entry.second));
        }))
      return false;
    if (!stmt.as<Let>()) {
      const bool loads =
          stmt.as<Store>() || (stmt.as<Copy>() && stmt.as<Copy>()->op == Op::TileCopy);
      if (!loads || !is_shared(*effects.writes.begin()) ||
          read_.contains(effects.writes.begin()->first))
        return false;
      const Storage& tile = effects.writes.begin()->second;
      if (!writes(tile)) tiles.emplace_back(tile, Stmts());
      std::ranges::find(tiles, tile, &std::pair<Storage, Stmts>::first)->second.push_back(stmt);
    } else {
      bindings.push_back(stmt);
    }
    for (const auto& [id, storage] : effects.reads) read_.insert(id);
    return true;
  }

 private:
  bool writes(const Storage& tile) const {
    return std::ranges::count(tiles, tile, &std::pair<Storage, Stmts>::first) > 0;
  }

  IdSet read_;
};

Stmt split_by_tile(const Stmt& loop, const Function& function) {
  Run run;
  const Stmt& body = loop.as<For>() ? loop.as<For>()->body : loop.as<Parallel>()->body;
  if (!std::ranges::all_of(statements(body),
                           [&](const Stmt& each) { return run.add(each, function); }) ||
      run.tiles.size() < 2)
    return loop;
  Stmts fills;
  for (const auto& tile : run.tiles) {
    fills.push_back(
        map_bodies(loop, [&](const Stmt&) { return seq({seq(run.bindings), seq(tile.second)}); }));
    if (!loaded_shared_tile(fills.back())) return loop;
  }
  return seq(fills);
}

Stmt split_branch(const Stmt& stmt, const Function& function) {
  const auto reads_shared = [](const auto& read) { return read.second->space == Space::Shared; };
  if (is_empty(stmt.as<If>()->else_body) ||
      std::ranges::any_of(effects_of(stmt, function).reads, reads_shared))
    return stmt;
  const auto only_fills = [](const Stmt& each) {
    return each.as<Let>() ? !has_effect(each.as<Let>()->value) : !!loaded_shared_tile(each);
  };
  const Stmts first_arm = statements(stmt.as<If>()->then_body);
  if (!std::ranges::all_of(first_arm, only_fills) ||
      !std::ranges::all_of(statements(stmt.as<If>()->else_body), only_fills))
    return stmt;
  Stmts fills;
  for (const Stmt& fill : first_arm) {
    const Storage tile = loaded_shared_tile(fill);
    if (!tile) continue;
    fills.push_back(map_bodies(stmt, [&](const Stmt& arm) {
      Stmts kept = statements(arm);
      std::erase_if(kept,
                    [&](const Stmt& each) { return !each.as<Let>() && !touches(each, tile); });
      while (!kept.empty() && kept.back().as<Let>()) kept.pop_back();
      return seq(kept);
    }));
    if (!loaded_shared_tile(fills.back())) return stmt;
  }
  const size_t in_second_arm = std::ranges::count_if(
      statements(stmt.as<If>()->else_body), [](const Stmt& each) { return !each.as<Let>(); });
  return fills.size() > 1 && fills.size() == in_second_arm ? seq(fills) : stmt;
}

// Null unless the pieces of some tile cover it.
Stmt join_pieces(const Run& run) {
  Stmts stmts = run.bindings;
  bool joined = false;
  for (const auto& [tile, pieces] : run.tiles) {
    const Stmt once =
        pieces[0].with(For{Var("once", kInt32), int32(1), seq(pieces), ForKind::Unrolled});
    const bool covers = pieces.size() > 1 && loaded_shared_tile(once);
    stmts.push_back(covers ? once : seq(pieces));
    joined = joined || covers;
  }
  return joined ? seq(stmts) : Stmt();
}

Stmt group(const Stmt& body, bool pipelined, const Function& function) {
  Stmts stmts = statements(body), result;
  for (auto stmt = stmts.begin(); stmt != stmts.end();) {
    Run run;
    const auto end = std::find_if_not(
        stmt, stmts.end(), [&](const Stmt& each) { return pipelined && run.add(each, function); });
    if (end != stmt) {
      const Stmt joined = join_pieces(run);
      result.push_back(joined ? joined : seq(Stmts(stmt, end)));
      stmt = end;
      continue;
    }
    const Stmt each = *stmt++;
    Stmt split = each;
    if (pipelined && (each.as<For>() || each.as<Parallel>())) split = split_by_tile(each, function);
    if (pipelined && each.as<If>()) split = split_branch(each, function);
    const bool is_done = !split.same_as(each) || each.as<Parallel>() || loaded_shared_tile(each);
    result.push_back(is_done ? split : map_bodies(each, [&](const Stmt& inner) {
      return group(inner, pipelined || requested_stages(each) > 0, function);
    }));
  }
  return seq(result);
}

}  // namespace

void group_fills(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    return map_bodies(kernel,
                      [&](const Stmt& body) { return group(body, false, site.function()); });
  });
}

}  // namespace tirc::passes
