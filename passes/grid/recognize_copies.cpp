// Makes a copy of each loop that only loads a box of a tensor into a shared tile, in a kernel with
// GEMMs. TMA can then fetch the tile, and plan-grid can resize it.
//
//   for i, j in parallel([128, 64]):                          ->      copy(A[row, k], tile)
//       tile[i, j] = A[row + i, k + j] if row + i < m else 0
//
// A copy gives zeros outside the tensor, so a mask goes if it hides nothing inside.
#include <algorithm>

#include "passes/analysis/accesses.h"
#include "passes/analysis/addressing.h"
#include "passes/analysis/async_copy.h"
#include "passes/analysis/effects.h"
#include "passes/analysis/scheduling.h"
#include "passes/analysis/uniformity.h"

namespace tirc::passes {
namespace {

// Null unless the loop's variables step along one dimension each, in their order.
std::optional<Region> box_of(const View& view, const Exprs& indices, const Parallel& loop,
                             const Uniformity& uniformity) {
  Region box{view, indices, Exprs(indices.size(), int32(1))};
  size_t next = 0;
  for (size_t dim = 0; dim < indices.size(); ++dim) {
    Expr& origin = box.origin[dim];
    if (origin.type() != kInt32 && origin.type() != kInt64) return std::nullopt;
    if (next < loop.vars.size() && uses(origin, loop.vars[next])) {
      origin = Analyzer().simplify(origin - loop.vars[next]);
      box.extents[dim] = loop.extents[next++];
    }
    if (has_effect(origin)) return std::nullopt;
  }
  const Expr start = address(view, box.origin);
  for (const Var& var : loop.vars)
    if (uses(start, var)) return std::nullopt;
  if (next < loop.vars.size() || !uniformity.is_uniform(start)) return std::nullopt;
  return box;
}

bool hides_only_the_outside(const ElementMove& move, const Parallel& loop, Site& site) {
  const View& tensor = move.source.view;
  Analyzer& analyzer = site.analyzer();
  const Analyzer::Scope scope(analyzer);
  for (size_t dim = 0; dim < loop.vars.size(); ++dim)
    analyzer.bind_range(loop.vars[dim], loop.extents[dim]);
  const Expr inside = in_bounds(tensor, move.source.indices, analyzer);
  // A load with no guard may run on into the next row, where a copy would give zeros.
  if (!site.function().options.guard_bounds ||
      is_made_from_address(tensor.storage, site.function()))
    return is_int(move.condition, 1) && is_int(inside, 1);
  if (is_int(move.condition, 1)) return true;
  if (has_effect(move.condition) || !has_zero_bits(safe_value(tensor, site.function())))
    return false;
  analyzer.assume(inside);
  return analyzer.can_prove(move.condition);
}

// With its bindings inlined, and without the clamps and masks that its ranges make idle. Its
// variables come in the order of the dimensions that it stores to.
Parallel plainest(const Parallel& loop, Analyzer& analyzer) {
  const Analyzer::Scope scope(analyzer);
  for (size_t dim = 0; dim < loop.vars.size(); ++dim)
    analyzer.bind_range(loop.vars[dim], loop.extents[dim]);
  Substitution values;
  Stmts body;
  for (const Stmt& stmt : statements(loop.body)) {
    const auto* let = stmt.as<Let>();
    if (let && is_pure(let->value))
      values[let->var.id()] = analyzer.simplify(substitute(let->value, values));
    else
      body.push_back(substitute(stmt, values));
  }
  Parallel plain{loop.vars, loop.extents, seq(body)};
  const auto* stored = plain.body.as<Store>();
  if (!stored) return plain;
  const Store store{stored->view, stored->indices, analyzer.simplify(stored->value)};
  plain.body = plain.body.with(store);
  if (loop.vars.size() == 2 && !store.indices.empty() && uses(store.indices.back(), loop.vars[0])) {
    std::ranges::reverse(plain.vars);
    std::ranges::reverse(plain.extents);
  }
  return plain;
}

// Null if it is no copy.
Stmt as_copy(const Stmt& stmt, const Uniformity& uniformity, Site& site) {
  const auto* written = stmt.as<Parallel>();
  if (!written || written->layout || !as_ints(written->extents) || !touches(stmt, Space::Global) ||
      !touches(stmt, Space::Shared))
    return {};
  const Parallel loop = plainest(*written, site.analyzer());
  const std::optional<ElementMove> move = match_move(loop.body);
  if (!move || move->destination.value.type().lanes > 1) return {};
  const View& tile = move->destination.view;
  const auto source = box_of(move->source.view, move->source.indices, loop, uniformity);
  const auto destination = box_of(tile, move->destination.indices, loop, uniformity);
  if (!source || !destination) return {};
  Stmt copy = stmt.with(Copy{*source, *destination});
  const IdSet inner = defined_vars(stmt);
  if (count_accesses(copy, tile.storage) > 1 ||
      uses_any(move->condition, defined_vars(loop.body)) ||
      contains_expr(copy, [&](const Expr& expr) { return uses_any(expr, inner); }) ||
      !hides_only_the_outside(*move, loop, site))
    return {};
  return copy;
}

}  // namespace

void recognize_copies(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    if (!contains_a<Gemm>(kernel) || is_scheduled_by_hand(kernel)) return kernel;
    const Uniformity uniformity(kernel);
    return site.rewrite_inside(
        kernel, [&](const Stmt& stmt, Site&) { return as_copy(stmt, uniformity, site); });
  });
}

}  // namespace tirc::passes
