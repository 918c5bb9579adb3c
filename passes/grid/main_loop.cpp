#include "passes/grid/main_loop.h"

#include <algorithm>

#include "passes/analysis/effects.h"
#include "passes/analysis/first_values.h"
#include "passes/analysis/scheduling.h"
#include "passes/analysis/tile_fills.h"

namespace tirc::passes {
namespace {

bool holds_busy_loop(const Stmt& stmt, bool by_gemms) {
  return contains(stmt, [&](const Stmt& each) {
    return is_sequential_loop(each) && contains(each, [&](const Stmt& inner) {
             return by_gemms ? inner.as<Gemm>() != nullptr
                             : is_collective(inner) && touches(inner, Space::Global);
           });
  });
}

// Those whose order matters to nothing but rounding.
bool commutes(Op op) {
  return op == Op::Add || op == Op::Min || op == Op::Max || op == Op::MinNan || op == Op::MaxNan ||
         op == Op::BitAnd || op == Op::BitOr;
}

// The operation by which `stmt` combines something else into `storage`, if that is all it does.
std::optional<Op> combination(const Stmt& stmt, const Storage& storage, const For& loop) {
  if (const auto* gemm = stmt.as<Gemm>()) {
    // Clearing in the first iteration only chooses the first value.
    Analyzer analyzer;
    analyzer.assume(le(1, loop.var));
    const bool adds = gemm->c.view.storage == storage && count_accesses(stmt, storage) == 1 &&
                      analyzer.can_prove(logical_not(gemm->clear));
    return adds ? std::optional(Op::Add) : std::nullopt;
  }
  if (const auto* reduce = stmt.as<Reduce>())
    return !reduce->clear && reduce->source.view.storage != storage && commutes(reduce->combine)
               ? std::optional(reduce->combine)
               : std::nullopt;
  const auto* store = stmt.as<Store>();
  const auto* value = store ? store->value.as<Call>() : nullptr;
  if (!value || store->view.storage != storage || !commutes(value->op) ||
      count_accesses(stmt, storage) != 2)
    return std::nullopt;
  const Expr old = load(store->view, store->indices);
  return equal(value->args[0], old) || equal(value->args[1], old) ? std::optional(value->op)
                                                                  : std::nullopt;
}

std::optional<Op> only_combination(const For& loop, const Storage& storage) {
  std::optional<Op> found;
  const bool does_more = contains(loop.body, [&](const Stmt& stmt) {
    bool is_touched = false;
    for_each_own_access(stmt, [&](const Access& access) {
      is_touched = is_touched || access.view.storage == storage;
    });
    if (!is_touched || as_call(stmt, Op::WgmmaWait)) return false;
    const std::optional<Op> op = combination(stmt, storage, loop);
    if (!op || (found && found != op)) return true;
    found = op;
    return false;
  });
  return does_more ? std::nullopt : found;
}

// Whether no iteration sees what another left in `storage`.
bool is_scratch(const Stmt& body, const Storage& storage) {
  if (contains(body, [&](const Stmt& stmt) {
        return stmt.as<Allocate>() && stmt.as<Allocate>()->storage == storage;
      }))
    return true;
  if (storage->space != Space::Shared) return is_written_first(body, storage);
  const Stmts stmts = statements(body);
  const Stmt& first =
      *std::ranges::find_if(stmts, [&](const Stmt& stmt) { return touches(stmt, storage); });
  return filled_shared_tile(first) == storage ||
         (first.as<Parallel>() && overwritten_tile(*first.as<Parallel>()) == storage &&
          count_accesses(first, storage) == 1);
}

// Returns a storage that the loop carries in another way, or null.
Storage find_accumulators(MainLoop& main, const Effects& inside) {
  const For& loop = *main.loop.as<For>();
  const Stmt epilogue = seq(main.epilogue);
  for (const auto& [id, storage] : inside.writes) {
    const std::optional<Op> combine =
        storage->space == Space::Fragment ? only_combination(loop, storage) : std::nullopt;
    if (combine && touches(epilogue, storage))
      main.accumulators.push_back({storage, *combine});
    else if (storage->space == Space::Global || !is_scratch(loop.body, storage) ||
             (touches(epilogue, storage) && !is_scratch(epilogue, storage)))
      return storage;
  }
  return nullptr;
}

int count_tensor_writes(const Stmt& stmt) {
  int writes = 0;
  for_each_access(stmt, [&](const Access& access) {
    writes += access.writes && access.view.space() == Space::Global;
  });
  return writes;
}

std::string find_split_obstacle(MainLoop& main, const Stmt& kernel, const Function& function) {
  if (may_end_early(main.loop) || calls(kernel, Op::ThreadReturn)) return "it may end early";
  const Effects inside = effects_of(main.loop, function);
  if (const Storage carried = find_accumulators(main, inside))
    return fmt::format("it carries '{}', which is no plain sum, minimum or maximum", carried->name);
  main.carries_only_accumulators = true;
  const Stmt epilogue = seq(main.epilogue);
  if (count_tensor_writes(epilogue) < count_tensor_writes(kernel))
    return "a tensor is written before it has ended";
  // A producer warp would have to wait for its consumers in these two cases, while they wait for it
  // to leave the cluster's barrier.
  if (contains(epilogue, [](const Stmt& stmt) {
        return is_sequential_loop(stmt) && touches(stmt, Space::Shared);
      }))
    return "the epilogue has a loop of its own";
  const Effects ahead = effects_of(seq({seq(main.before), main.loop}), function);
  const Effects after = effects_of(epilogue, function);
  for (const auto& [id, storage] : ahead.reads)
    if (storage->space != Space::Fragment && !inside.writes.contains(id) &&
        may_change(after, storage, function))
      return fmt::format("the epilogue changes '{}', which the loop reads", storage->name);
  return main.accumulators.empty() ? "it has no accumulator" : "";
}

}  // namespace

Stmt MainLoop::share(const Expr& rank, int splits) const {
  For part = *loop.as<For>();
  const Type type = part.var.type();
  const Expr trips = maximum(part.extent, 0), each = trips / splits, spare = trips % splits;
  const Expr place = cast(type, rank);
  const Var first("first", type);
  part.body = substitute(part.body, {{part.var.id(), first + part.var}});
  part.extent = is_int(spare, 0) ? each : each + cast(type, lt(place, spare));
  return seq({loop.with(Let{first, place * each + minimum(place, spare)}), loop.with(part)});
}

Stmt MainLoop::replaced_in(const Stmt& outer, const Stmt& rest) const {
  if (!outer.same_as(body))
    return map_bodies(outer, [&](const Stmt& inner) { return replaced_in(inner, rest); });
  Stmts stmts = statements(body);
  stmts.resize(stmts.size() - epilogue.size());
  stmts.back() = rest;
  return seq(stmts);
}

std::optional<MainLoop> find_main_loop(const Stmt& kernel, const Function& function) {
  const bool has_gemms = contains_a<Gemm>(kernel);
  const auto streams_tiles = [&](const Stmt& stmt) { return holds_busy_loop(stmt, has_gemms); };
  MainLoop main;
  for (main.body = kernel.as<Kernel>()->body;;) {
    const Stmts stmts = statements(main.body);
    if (std::ranges::count_if(stmts, streams_tiles) != 1) return std::nullopt;
    const auto found = std::ranges::find_if(stmts, streams_tiles);
    main.before.insert(main.before.end(), stmts.begin(), found);
    main.loop = *found;
    main.epilogue.assign(found + 1, stmts.end());
    const auto* branch = found->as<If>();
    if (!branch) break;
    if (!is_empty(branch->else_body) || std::ranges::any_of(main.epilogue, [](const Stmt& stmt) {
          return !as_call(stmt, Op::TmaStoreWaitRead);
        }))
      return std::nullopt;
    main.body = branch->then_body;
  }
  if (!is_sequential_loop(main.loop)) return std::nullopt;
  main.split_obstacle = find_split_obstacle(main, kernel, function);
  return main;
}

}  // namespace tirc::passes
