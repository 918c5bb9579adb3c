// Arithmetic on a GEMM's result often loads a factor for each row. As a statement of its own, the
// load needs no wait for the GEMM, and its latency passes while that runs.
//
//   gemm(a, b, part)                              gemm(a, b, part)
//   for i, j in parallel(128, 128):        ->     for i in parallel(128): factor[i] = Scale[i, k]
//       total[i, j] += part[i, j] * Scale[i, k]   for i, j in ...: total[i, j] += part[i, j] *
//       factor[i]
//
// From a tensor that the loop leaves alone, each iteration loads the factors of the next instead.
#include <algorithm>

#include "passes/analysis/effects.h"
#include "passes/analysis/scheduling.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

constexpr int64_t kMostRegisters = 4;  // For each load.

// A value that is loaded only under a condition may not be there to load.
bool is_conditional(const Expr& expr) {
  return contains(expr, [](const Expr& each) {
    return as_call(each, Op::IfThenElse) || as_call(each, Op::And) || as_call(each, Op::Or);
  });
}

// The loop whose body is being changed.
struct Owner {
  const For* loop;  // Null if its next iteration cannot be foreseen.
  IdSet inner_vars;
  IdSet changed;
  Stmts before;  // For the first iteration.
};

Stmt split_loads(const Stmt& stmt, Owner& owner) {
  Parallel loop = *stmt.as<Parallel>();
  const auto* store = loop.body.as<Store>();
  if (!store || loop.vars.size() != 2 || !loop.layout || loop.layout->is_padded() ||
      store->view.space() != Space::Fragment || has_effect(store->value) ||
      is_conditional(store->value))
    return stmt;
  const Layout rows = without_dim(*loop.layout, 1);
  if (rows.slots() > kMostRegisters) return stmt;
  Stmts loads, reloads;
  const Expr value = rewrite(store->value, [&](const Expr& expr) {
    const auto* loaded = expr.as<Load>();
    const auto is_in_registers = [](const Expr& each) {
      return each.as<Load>() && each.as<Load>()->view.space() != Space::Shared &&
             each.as<Load>()->view.space() != Space::Global;
    };
    if (!loaded || uses(expr, loop.vars[1]) || expr.type().lanes > 1 ||
        contains(expr, is_in_registers))
      return expr;
    const View factor = whole(make_storage(loaded->view.name() + "_rows", Space::Fragment,
                                           expr.type(), {loop.extents[0]}, stmt.location()));
    const Var row("row", kInt32);
    const Stmt fill = stmt.with(Store{factor, {row}, substitute(expr, {{loop.vars[0].id(), row}})});
    const Stmt allocate = stmt.with(Allocate{factor.storage, rows});
    const Stmt all_rows = stmt.with(Parallel{{row}, {loop.extents[0]}, fill, rows});
    if (owner.loop && loaded->view.space() == Space::Global && !getenv("TIRC_NO_AHEAD") &&
        is_independent(fill.as<Store>()->value, owner.inner_vars, owner.changed)) {
      const Var& turn = owner.loop->var;
      const Expr& trips = owner.loop->extent;
      const Stmt first = substitute(all_rows, {{turn.id(), constant(turn.type(), 0)}});
      owner.before.push_back(seq({allocate, when(lt(0, trips), first)}));
      reloads.push_back(substitute(all_rows, {{turn.id(), minimum(turn + 1, trips - 1)}}));
    } else {
      loads.push_back(seq({allocate, all_rows}));
    }
    return load(factor, {loop.vars[0]});
  });
  if (loads.empty() && reloads.empty()) return stmt;
  loop.body = loop.body.with(Store{store->view, store->indices, value});
  return seq({seq(loads), stmt.with(loop), seq(reloads)});
}

// Only the first use of a result waits for it.
Stmt split_after_gemms(const Stmt& body, Owner& owner) {
  Stmts stmts = statements(body);
  std::vector<Storage> awaited;
  for (Stmt& stmt : stmts) {
    if (const auto* gemm = stmt.as<Gemm>(); gemm && gemm->op == Op::TileWgmma)
      awaited.push_back(gemm->c.view.storage);
    if (stmt.as<Parallel>() &&
        std::erase_if(awaited, [&](const Storage& result) { return touches(stmt, result); }) > 0)
      stmt = split_loads(stmt, owner);
  }
  return seq(stmts);
}

Stmt split_inside(const Stmt& stmt, const Stmt& kernel, const Function& function) {
  if (stmt.as<Seq>() || stmt.as<Gemm>() || !calls(stmt, Op::TileWgmma)) return stmt;
  Owner owner{stmt.as<For>()};
  if (owner.loop && (can_leave(owner.loop->body) || !is_pure(owner.loop->extent)))
    owner.loop = nullptr;
  if (owner.loop) {
    owner.inner_vars = defined_vars(owner.loop->body);
    owner.changed = changed_storages(effects_during(stmt, kernel, function), kernel, function);
  }
  const Stmt result =
      map_bodies(stmt, [&](const Stmt& body) { return split_after_gemms(body, owner); });
  return seq({seq(owner.before), result});
}

}  // namespace

void load_factors_early(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    if (!calls(kernel, Op::TileWgmma) || is_scheduled_by_hand(kernel) || getenv("TIRC_NO_FACTOR"))
      return kernel;
    return rewrite(kernel,
                   [&](const Stmt& stmt) { return split_inside(stmt, kernel, site.function()); });
  });
}

}  // namespace tirc::passes
