#include "passes/schedule/step_graph.h"

#include <ranges>

#include <algorithm>
#include <bit>
#include <limits>

#include "passes/analysis/liveness.h"

namespace tirc::passes {
namespace {

using enum Step::Kind;

bool is_wgmma(const Stmt& stmt) { return stmt.as<Gemm>() && stmt.as<Gemm>()->op == Op::TileWgmma; }

// Instructions of one shape may follow each other into the same registers, unless ptxas sees that
// the later clears them: it then uses the registers in between.
bool continues(const Gemm& earlier, const Gemm& later) {
  return !is_int(later.clear, 1) && earlier.c.view.storage == later.c.view.storage &&
         earlier.a.view.type == later.a.view.type;
}

// The load that a statement only puts in a register, or null.
const Load* plain_load(const Stmt& stmt) {
  if (const auto* let = stmt.as<Let>()) return let->value.as<Load>();
  const auto* store = stmt.as<Parallel>() ? stmt.as<Parallel>()->body.as<Store>() : nullptr;
  return store && store->view.space() == Space::Fragment ? store->value.as<Load>() : nullptr;
}

bool moves_registers(const Stmt& stmt) {
  return contains(stmt, [](const Stmt& each) {
    Expr value = each.as<Store>() ? each.as<Store>()->value : Expr();
    while (as_call(value, Op::Reinterpret)) value = value.as<Call>()->args[0];
    const auto* loaded = value.as<Load>();
    return loaded &&
           (loaded->view.space() == Space::Fragment || loaded->view.space() == Space::Local);
  });
}

// Fences, and the waits and commits of copies, name no memory but serve the accesses around them.
bool acts(const Stmt& stmt) {
  return calls(stmt, [](const OpInfo& row) {
    return row.traits.has_effect && row.op != Op::TileWgmma && row.op != Op::Assume;
  });
}

bool overlap(const IdSet& a, const IdSet& b) {
  return std::ranges::any_of(a, [&](uint64_t id) { return b.contains(id); });
}

}  // namespace

const Feed* awaited_feed(const Stmt& stmt, std::span<const Feed> feeds) {
  const Call* wait = as_call(stmt, Op::MbarrierWait);
  const auto found = std::ranges::find_if(feeds, [&](const Feed& feed) {
    return wait && equal(wait->args[0], feed.ring.full_barrier());
  });
  return found == feeds.end() ? nullptr : &*found;
}

bool is_ordered(const Stmt& stmt, const Function& function) {
  const Effects effects = effects_of(stmt, function);
  return effects.opaque || effects.observable || effects.polls ||
         std::max(effects.acquires, effects.releases) > SyncScope::ThreadSet ||
         calls(stmt,
               [](const OpInfo& row) {
                 return (row.traits.acquires != SyncScope::None && row.op != Op::SyncWarp) ||
                        row.op == Op::CpAsyncWait || row.op == Op::WgmmaWait ||
                        row.op == Op::ThreadReturn;
               }) ||
         contains(stmt, [](const Stmt& each) {
           const auto* allocate = each.as<Allocate>();
           return each.as<Gemm>() || each.as<While>() || each.as<ThreadSet>() ||
                  (allocate && !as_ints(allocate->storage->shape));
         });
}

IdSet used_vars(const Stmt& stmt) {
  IdSet vars;
  visit_exprs(stmt, [&](const Expr& expr) {
    if (const auto* variable = expr.as<Variable>()) vars.insert(variable->id);
  });
  return vars;
}

StepGraph::StepGraph(const Stmts& stmts, const IdSet& live_after, const KernelFacts& facts) {
  add_steps(stmts, facts);
  relate(facts);
  find_values(live_after, facts);
  for (int step = 0; step < size(); ++step) {
    if (steps[step].kind != Wgmma) continue;
    follow_result(step);
    find_refills(step);
  }
}

bool StepGraph::has(Step::Kind kind) const {
  return std::ranges::find(steps, kind, &Step::kind) != steps.end();
}

void StepGraph::add_steps(const Stmts& stmts, const KernelFacts& facts) {
  IdSet loaded_vars;
  std::vector<int> first_waiters;
  bool extends_run = false;
  for (size_t position = 0; position < stmts.size(); ++position) {
    const Stmt& stmt = stmts[position];
    if (const Feed* feed = awaited_feed(stmt, facts.feeds)) {
      rings.push_back({feed});
      first_waiters.push_back(size());
      extends_run = false;
      continue;
    }
    const auto* let = stmt.as<Let>();
    Step::Kind kind = Work;
    if (is_wgmma(stmt) && position + 1 < stmts.size() &&
        as_call(stmts[position + 1], Op::WgmmaWait))
      kind = Wgmma, ++position;
    else if (can_leave(stmt) || is_ordered(stmt, facts.function))
      kind = Fixed;
    else if (stmt.as<Allocate>() ||
             (let && is_pure(let->value) && !uses_any(let->value, loaded_vars)))
      kind = Definition;
    if (let && kind != Definition) loaded_vars.insert(let->var.id());
    const bool is_scalar =
        kind == Work && !contains(stmt, [](const Stmt& each) { return is_collective(each); });
    // A loop that leaves GEMMs in flight reads its operands until the wait that follows it.
    const bool ends_loop =
        as_call(stmt, Op::WgmmaWait) && !steps.empty() && steps.back().kind == Fixed;
    if ((is_scalar && extends_run) || ends_loop)
      steps.back().stmt = seq({steps.back().stmt, stmt});
    else
      steps.push_back({.stmt = stmt, .kind = kind});
    extends_run = is_scalar;
  }
  for (Step& step : steps) {
    step.effects = effects_of(step.stmt, facts.function);
    const Load* loaded = plain_load(step.stmt);
    step.is_move = loaded && loaded->view.space() == Space::Fragment;
    step.is_load = loaded && !step.is_move;
    step.branches = step.stmt.as<If>() && contains_a<Parallel>(step.stmt);
    if (step.kind != Fixed) step.cost = cost_of(step.stmt, facts.allocations);
  }
  for (size_t index = 0; index < rings.size(); ++index) {
    RingUse& ring = rings[index];
    for (int at = first_waiters[index]; at < size(); ++at) {
      const Effects& effects = steps[at].effects;
      const bool reads = std::ranges::any_of(
          ring.feed->tiles, [&](const Storage& tile) { return effects.reads.contains(tile->id); });
      const bool writes_tensor = std::ranges::any_of(
          effects.writes, [](const auto& entry) { return entry.second->space == Space::Global; });
      if (reads) ring.readers.push_back(at);
      if (reads || writes_tensor || steps[at].kind == Fixed) ring.waiters.push_back(at);
    }
  }
}

void StepGraph::relate(const KernelFacts& facts) {
  IdSet fed, exchanged;
  for (const Feed& feed : facts.feeds)
    for (const Storage& tile : feed.tiles) fed.insert(tile->id);
  for (const Step& step : steps)
    for (const auto& [id, storage] : step.effects.writes)
      if (storage->space == Space::Shared && facts.allocations.contains(id) &&
          !facts.allocations.at(id).self_ordered)
        exchanged.insert(id);

  std::vector<bool> acting, exposed;
  std::vector<IdSet> defined, used;
  for (Step& step : steps) {
    bool touches_memory = false;
    for (const StorageSet* storages : {&step.effects.reads, &step.effects.writes})
      for (const auto& [id, storage] : *storages) {
        touches_memory |= storage->space == Space::Global ||
                          (storage->space == Space::Shared && !fed.contains(id));
        step.synchronizes |= exchanged.contains(id);
      }
    step.synchronizes |=
        step.kind == Fixed || contains(step.stmt, [&](const Stmt& each) {
          return each.as<Reduce>() && crosses_warps(*each.as<Reduce>(), facts.allocations);
        });
    acting.push_back(step.kind == Work && acts(step.stmt));
    exposed.push_back(acting.back() || (step.kind == Work && touches_memory));
    defined.emplace_back();
    for (const Stmt& each : statements(step.stmt))
      if (step.kind != Definition && (each.as<Let>() || each.as<MakeTensorMap>()))
        defined.back().insert(bound_vars(each)[0].id());
    used.push_back(used_vars(step.stmt));
  }

  relations_.resize(steps.size() * steps.size());
  for (int a = 0; a < size(); ++a) {
    for (int b = a + 1; b < size(); ++b) {
      const bool binds = overlap(defined[a], used[b]);
      if (binds) bindings.emplace_back(a, b);
      const bool is_fixed = steps[a].kind == Fixed || steps[b].kind == Fixed;
      const bool depends =
          is_fixed || conflicts(steps[a].effects, steps[b].effects, facts.function);
      if (!depends && !binds && !(acting[a] && exposed[b]) && !(exposed[a] && acting[b])) continue;
      for (const auto& [first, second] : {std::pair(a, b), std::pair(b, a)}) {
        const bool chains =
            steps[first].kind == Wgmma && steps[second].kind == Wgmma &&
            continues(*steps[first].stmt.as<Gemm>(), *steps[second].stmt.as<Gemm>());
        relations_[first * size() + second] =
            depends && !chains ? Relation::Awaits : Relation::Follows;
      }
    }
  }
}

void StepGraph::find_refills(int gemm) {
  Values names = steps[gemm].reads & ~steps[gemm].writes;
  for (int step = gemm; step-- > 0 && names;) {
    if (!(steps[step].writes & names) || steps[step].kind != Work) continue;
    if (!conflict(gemm, step)) relations_[gemm * size() + step] = Relation::Refills;
    if (moves_registers(steps[step].stmt)) names |= steps[step].reads;
  }
}

// To ptxas, a copy of a GEMM's result is still the accumulator, which may not be read once the next
// iteration's GEMM is in flight.
void StepGraph::follow_result(int gemm) {
  Values names = steps[gemm].writes;
  for (int step = gemm + 1; step < size() && names; ++step) {
    if (steps[step].kind != Work) continue;
    const bool reads = steps[step].reads & names;
    if (reads)
      relations_[gemm * size() + step] = relations_[step * size() + gemm] = Relation::Awaits;
    if (reads && moves_registers(steps[step].stmt))
      names |= steps[step].writes;
    else
      names &= ~steps[step].writes;
  }
}

void StepGraph::find_values(const IdSet& live_after, const KernelFacts& facts) {
  const auto registers = [&](uint64_t id) {
    return facts.allocations.contains(id) ? registers_of(facts.allocations.at(id)) : 0;
  };
  std::vector<RegisterUse> uses;
  IdSet touched;
  for (const Step& step : steps) {
    const RegisterUse& use = uses.emplace_back(register_use(step.stmt));
    touched.insert(use.reads.begin(), use.reads.end());
    touched.insert(use.writes.begin(), use.writes.end());
  }
  // Only the largest are followed.
  std::vector<uint64_t> followed(touched.begin(), touched.end());
  std::ranges::sort(followed, {}, [&](uint64_t id) { return std::pair(-registers(id), id); });
  followed.resize(std::min<size_t>(followed.size(), std::numeric_limits<Values>::digits));
  const auto as_values = [&](const IdSet& ids) {
    Values set = 0;
    for (size_t index = 0; index < followed.size(); ++index)
      if (ids.contains(followed[index])) set |= Values{1} << index;
    return set;
  };
  for (const uint64_t id : followed) values.push_back(registers(id));
  for (int at = 0; at < size(); ++at) {
    Step& step = steps[at];
    step.reads = as_values(uses[at].reads);
    step.writes = as_values(uses[at].writes);
    step.is_move = step.is_move && std::has_single_bit(step.reads) &&
                   std::has_single_bit(step.writes) &&
                   values[std::countr_zero(step.reads)] == values[std::countr_zero(step.writes)];
  }
  live_at_end = as_values(live_after);
  // An allocation matters only where its zeros are read.
  Values live = live_at_end;
  for (auto& step : std::views::reverse(steps)) {
    if (step.kind == Definition) step.writes &= live;
    live = (live & ~step.writes) | step.reads;
  }
  for (const uint64_t id : live_after)
    if (!touched.contains(id)) other_registers += registers(id);
}

}  // namespace tirc::passes
