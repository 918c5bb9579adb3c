// Arithmetic on a GEMM's result often loads a factor for each row. As a statement of its own, the
// load needs no wait for the GEMM, and its latency passes while that runs.
//
//   gemm(a, b, part)                                gemm(a, b, part)
//   for i, j in parallel(128, 128):          ->     for i in parallel(128): f[i] = Scale[i, k]
//       total[i, j] += part[i, j] * Scale[i, k]     for i, j in parallel(128, 128):
//                                                       total[i, j] += part[i, j] * f[i]
//
// A load that misses L1 takes longer than one GEMM, so in a loop each trip loads the next one's.
//
// So does a loop of atomics that scatters rows, as the last GEMM of a mixture of experts does. It
// would load a row's index again after each atomic, and could not add two elements at once.
#include <algorithm>

#include "passes/analysis/accesses.h"
#include "passes/analysis/effects.h"
#include "passes/analysis/load_boxes.h"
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

// The layout of a loop's rows, if each thread has only a few.
std::optional<Layout> few_rows(const Parallel& loop) {
  if (loop.vars.size() != 2 || !loop.layout || loop.layout->is_padded()) return std::nullopt;
  const Layout rows = without_dim(*loop.layout, 1);
  return rows.slots() <= kMostRegisters ? std::optional(rows) : std::nullopt;
}

// Appends to `loads` a fragment of `value` for each row, and returns the loop's read of it.
Expr load_rows(const Expr& value, const Stmt& stmt, const Layout& rows, Stmts& loads) {
  const Parallel& loop = *stmt.as<Parallel>();
  const View factor = whole(make_storage(value.as<Load>()->view.name() + "_rows", Space::Fragment,
                                         value.type(), {loop.extents[0]}, stmt.location()));
  const Var row("row", kInt32);
  const Stmt fill = stmt.with(Store{factor, {row}, substitute(value, {{loop.vars[0].id(), row}})});
  loads.push_back(stmt.with(Allocate{factor.storage, rows}));
  loads.push_back(stmt.with(Parallel{{row}, {loop.extents[0]}, fill, rows}));
  return load(factor, {loop.vars[0]});
}

bool reads_registers(const Expr& expr) {
  return contains(expr, [](const Expr& each) {
    return each.as<Load>() && each.as<Load>()->view.space() != Space::Shared &&
           each.as<Load>()->view.space() != Space::Global;
  });
}

// Adds to `factors` the fragments that it makes.
Stmt split_loads(const Stmt& stmt, IdSet& factors) {
  Parallel loop = *stmt.as<Parallel>();
  const auto* store = loop.body.as<Store>();
  const std::optional<Layout> rows = few_rows(loop);
  if (!store || !rows || store->view.space() != Space::Fragment || has_effect(store->value) ||
      is_conditional(store->value))
    return stmt;
  Stmts loads;
  const Expr value = rewrite(store->value, [&](const Expr& expr) {
    if (!expr.as<Load>() || uses(expr, loop.vars[1]) || expr.type().lanes > 1 ||
        reads_registers(expr))
      return expr;
    Expr factor = load_rows(expr, stmt, *rows, loads);
    factors.insert(factor.as<Load>()->view.storage->id);
    return factor;
  });
  if (loads.empty()) return stmt;
  loop.body = loop.body.with(Store{store->view, store->indices, value});
  return seq({seq(loads), stmt.with(loop)});
}

// A load that the loop makes under a condition is safe before it too, since it will be guarded.
Stmt split_scatter(const Stmt& stmt, const IdSet& changed, const Site& site) {
  const Parallel& loop = *stmt.as<Parallel>();
  const std::optional<Layout> rows = few_rows(loop);
  if (!rows || !touches(stmt, Space::Fragment)) return stmt;
  Substitution bindings;
  IdSet inner_vars = {loop.vars[1].id()};
  bool binds_once = true;
  visit(loop.body, [&](const Stmt& each) {
    for (const Var& var : bound_vars(each)) binds_once &= inner_vars.insert(var.id()).second;
    if (const auto* let = each.as<Let>())
      bindings[let->var.id()] = substitute(let->value, bindings);
  });
  const auto is_unsafe = [&](const Expr& each) {
    return each.as<Load>() && !site.parameter(each.as<Load>()->view.storage);
  };
  Stmts loads;
  Stmt body = loop.body;
  visit_exprs(loop.body, [&](const Expr& expr) {
    if (!binds_once || !expr.as<Load>() || expr.type().lanes > 1) return;
    const Expr value = substitute(expr, bindings);
    const auto is_it = [&](const Expr& each) { return each.as<Load>() && equal(each, expr); };
    if (!is_independent(value, inner_vars, changed) || contains(value, is_unsafe) ||
        may_fault(value, site.function()) || !contains_expr(body, is_it))
      return;
    const Expr loaded = load_rows(value, stmt, *rows, loads);
    body = rewrite_exprs(body, [&](const Expr& each) { return is_it(each) ? loaded : each; });
  });
  return seq({seq(loads), map_bodies(stmt, [&](const Stmt&) { return body; })});
}

// Only the first use of a result waits for it.
Stmt split_after_gemms(const Stmt& body, IdSet& factors) {
  Stmts stmts = statements(body);
  std::vector<Storage> awaited;
  for (Stmt& stmt : stmts) {
    if (const auto* gemm = stmt.as<Gemm>(); gemm && gemm->op == Op::TileWgmma)
      awaited.push_back(gemm->c.view.storage);
    if (stmt.as<Parallel>() &&
        std::erase_if(awaited, [&](const Storage& result) { return touches(stmt, result); }) > 0)
      stmt = split_loads(stmt, factors);
  }
  return seq(stmts);
}

// Has `loads`, the fill of a fragment of factors in the body of `loop`, take them from a second
// fragment and refill that for the next trip. Appends to `before` its fill for the first.
Stmt one_trip_ahead(const Stmt& loads, const For& loop, Stmts& before) {
  const Parallel& rows = *loads.as<Parallel>();
  const Store& fill = *rows.body.as<Store>();
  const View next = whole(make_storage(fill.view.name() + "_next", Space::Fragment, fill.view.type,
                                       fill.view.shape, loads.location()));
  const auto with_body = [&](const View& target, const Expr& value) {
    return refresh_definitions(loads.with(Parallel{
        rows.vars, rows.extents, loads.with(Store{target, fill.indices, value}), rows.layout}));
  };
  const auto for_trip = [&](const Expr& trip) {
    return with_body(next, substitute(fill.value, {{loop.var.id(), trip}}));
  };
  before.push_back(loads.with(Allocate{next.storage, rows.layout}));
  before.push_back(when(lt(0, loop.extent), for_trip(constant(loop.var.type(), 0))));
  return seq({with_body(fill.view, load(next, fill.indices)),
              for_trip(minimum(loop.var + 1, loop.extent - 1))});
}

Stmt prefetch_factors(const Stmt& stmt, const IdSet& factors, const IdSet& changed) {
  For loop = *stmt.as<For>();
  if (loop.stages == 0 || !is_pure(loop.extent) || can_leave(loop.body)) return stmt;
  Stmts before, body = statements(loop.body);
  IdSet inner_vars;
  for (const Stmt& each : body)
    if (const auto* let = each.as<Let>()) inner_vars.insert(let->var.id());
  for (Stmt& each : body) {
    const auto* fill = each.as<Parallel>() ? each.as<Parallel>()->body.as<Store>() : nullptr;
    if (fill && factors.contains(fill->view.storage->id) && !touches(each, Space::Shared) &&
        uses(fill->value, loop.var) && is_independent(fill->value, inner_vars, changed))
      each = one_trip_ahead(each, loop, before);
  }
  loop.body = seq(body);
  return before.empty() ? stmt : seq({seq(before), stmt.with(loop)});
}

}  // namespace

void load_factors_early(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    if (!contains_a<Gemm>(kernel) || is_scheduled_by_hand(kernel)) return kernel;
    IdSet factors;
    return rewrite(kernel, [&](const Stmt& stmt) {
      if (stmt.as<Seq>()) return split_after_gemms(stmt, factors);
      if (stmt.as<For>() && !factors.empty())
        return prefetch_factors(
            stmt, factors,
            changed_storages(effects_of(kernel, site.function()), kernel, site.function()));
      if (!stmt.as<Parallel>() || !calls(stmt, Op::AtomicAdd)) return stmt;
      IdSet changed = changed_storages(effects_of(stmt, site.function()), stmt, site.function());
      changed.merge(written_storages(kernel, site.function()));
      return split_scatter(stmt, changed, site);
    });
  });
}

}  // namespace tirc::passes
