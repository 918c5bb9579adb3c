// A gather often takes its rows, or its mask, from a small table that the threads have just filled.
// The producer cannot see that table in time, but it can compute each entry for itself:
//
//   for i in parallel(64): rows[i] = Index[64 * k + i]
//   for i, j in parallel(64, 128):          ->      for i, j in parallel(64, 128):
//       keys[i, j] = K[rows[i], j]                      keys[i, j] = K[Index[64 * k + i], j]
//
// A table that has no other use is dropped. A shared one that is filled outside the loop of GEMMs
// is left alone, since the producer can wait for it at a gate.
#include <algorithm>
#include <map>
#include <ranges>

#include "passes/analysis/addressing.h"
#include "passes/analysis/async_copy.h"
#include "passes/analysis/effects.h"
#include "passes/analysis/scheduling.h"
#include "passes/analysis/tile_fills.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// Entry `index` of a table holds `value`.
struct Entry {
  Var index;
  Expr value;
};
using Tables = std::map<uint64_t, Entry>;  // By storage id.

Expr looked_up(const Expr& expr, const Tables& tables) {
  const auto* read = expr.as<Load>();
  const auto found = read ? tables.find(read->view.storage->id) : tables.end();
  if (found == tables.end() || !is_whole(read->view) || expr.type().lanes > 1 ||
      has_effect(read->indices[0]))
    return expr;
  const auto& [index, value] = found->second;
  return substitute(value, {{index.id(), cast(kInt32, read->indices[0])}});
}

class IndexForwarder {
 public:
  IndexForwarder(const Stmt& kernel, const Function& function)
      : kernel_(kernel),
        changed_(changed_storages(effects_of(kernel, function), kernel, function)),
        thread_{kernel.as<Kernel>()->thread_vars[0].id()} {}

  Stmt run() {
    Stmt result = map_bodies(kernel_, [&](const Stmt& body) { return forward(body, {}, false); });
    if (result.same_as(kernel_)) return result;
    // Later tables may be computed from earlier ones.
    for (const auto& [fill, table] : std::views::reverse(fills_))
      if (count_accesses(result, table) == 1)
        result = rewrite(result, [&](const Stmt& stmt) {
          const bool allocates = stmt.as<Allocate>() && stmt.as<Allocate>()->storage == table;
          return allocates || stmt.same_as(fill) ? seq({}) : stmt;
        });
    return result;
  }

 private:
  // Adds the table that `stmt` fills, if nothing else writes it and its entries never change.
  void learn(const Stmt& stmt, bool in_gemm_loop, Tables& tables) {
    Storage table;
    Entry entry;
    const auto* loop = stmt.as<Parallel>();
    if (fills_tile(stmt) && spanned_dims(stmt.as<Copy>()->source).size() == 1) {
      const Copy& copy = *stmt.as<Copy>();
      table = copy.destination.view.storage;
      entry.index = Var("entry", kInt32);
      entry.value =
          cast(table->type, load(copy.source.view, element_of(copy.source, {entry.index})));
    } else if (const auto* store = loop ? loop->body.as<Store>() : nullptr;
               store && loop->vars.size() == 1 && is_whole(store->view) &&
               equal(store->view.shape, loop->extents) && equal(store->indices[0], loop->vars[0])) {
      table = store->view.storage;
      entry = {loop->vars[0], store->value};
    }
    if (!table || table->shape.size() != 1 || table->type.is_float() ||
        (table->space != Space::Fragment && (table->space != Space::Shared || !in_gemm_loop)))
      return;
    entry.value = rewrite(entry.value, [&](const Expr& each) { return looked_up(each, tables); });
    int writes = 0;
    for_each_access(kernel_, [&](const Access& access) {
      writes += access.writes && access.view.storage == table;
    });
    const bool reads_registers = contains(entry.value, [](const Expr& each) {
      return (each.as<Load>() && each.as<Load>()->view.space() != Space::Global) ||
             (each.as<Call>() && info(each.as<Call>()->op).traits.varying);
    });
    if (writes != 1 || reads_registers || !is_independent(entry.value, thread_, changed_)) return;
    tables[table->id] = entry;
    fills_.emplace_back(stmt, table);
  }

  Stmt forward(const Stmt& body, Tables tables, bool in_gemm_loop) {
    Stmts stmts = statements(body);
    bool changed = false;
    for (Stmt& stmt : stmts) {
      const Stmt original = stmt;
      learn(stmt, in_gemm_loop, tables);
      const auto* loop = stmt.as<Parallel>();
      const Storage tile = loop && in_gemm_loop ? overwritten_tile(*loop) : nullptr;
      if (tile && tile->shape.size() > 1 && match_move(statements(loop->body).back())) {
        const Stmt gather =
            rewrite_exprs(stmt, [&](const Expr& each) { return looked_up(each, tables); });
        if (loaded_shared_tile(gather)) stmt = gather;
      } else if (!loop) {
        const bool inside = in_gemm_loop || (is_sequential_loop(stmt) && contains_a<Gemm>(stmt));
        stmt = map_bodies(stmt, [&](const Stmt& inner) { return forward(inner, tables, inside); });
      }
      changed |= !stmt.same_as(original);
    }
    return changed ? seq(stmts) : body;
  }

  const Stmt& kernel_;
  const IdSet changed_, thread_;
  std::vector<std::pair<Stmt, Storage>> fills_;
};

}  // namespace

void forward_gather_indices(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    // A copy is masked at the edges of its source even where loads are not.
    return site.function().options.guard_bounds && contains_a<Gemm>(kernel) &&
                   !is_scheduled_by_hand(kernel) && !contains_a<ThreadSet>(kernel)
               ? IndexForwarder(kernel, site.function()).run()
               : kernel;
  });
}

}  // namespace tirc::passes
