#include "passes/memory/sliding.h"

#include <algorithm>
#include <numeric>

#include "passes/analysis/effects.h"
#include "passes/analysis/injectivity.h"
#include "passes/analysis/scheduling.h"

namespace tirc::passes {
namespace {

// The variables that may differ from one run of `tile` to the next, as `loop` goes on.
IdSet changing_vars(const Stmt& loop, const Stmt& tile, const IdSet& written) {
  const IdSet own = defined_vars(tile);
  IdSet changing;
  visit(loop, [&](const Stmt& stmt) {
    const auto* counted = stmt.as<For>();
    if (counted && !own.contains(counted->var.id())) changing.insert(counted->var.id());
    if (const auto* let = stmt.as<Let>(); let && !is_independent(let->value, changing, written))
      changing.insert(let->var.id());
  });
  return changing;
}

Expr with_zeros(const Expr& expr, const IdSet& vars) {
  Substitution zeros;
  for (const uint64_t id : vars) zeros[id] = int32(0);
  return substitute(expr, zeros);
}

}  // namespace

bool slides(const Access& access, Site& site) {
  const std::span<const Stmt> owners = site.device_owners();
  const auto tile =
      std::ranges::find_if(owners, [](const Stmt& owner) { return owner.as<Parallel>(); });
  auto loop = std::find_if(owners.begin(), tile, is_sequential_loop);
  // The passes of a persistent block are the author's separate blocks.
  if (loop != tile && is_loop_over_tiles(*loop, *site.enclosing<Kernel>()))
    loop = std::find_if(loop + 1, tile, is_sequential_loop);
  if (loop == tile) return false;

  const IdSet written = written_storages(*loop, site.function()), own = defined_vars(*tile);
  const IdSet changing = changing_vars(*loop, *tile, written);
  Analyzer& analyzer = site.analyzer();
  // Iterations with no layout are dealt out in row-major order, so a row's length decides.
  const Parallel& parallel = *tile->as<Parallel>();
  for (size_t dim = 1; !parallel.layout && dim < parallel.extents.size(); ++dim)
    if (!is_independent(parallel.extents[dim], changing, written)) return true;
  // Where several iterations have the element, each run may use another of them.
  if (!determines(access, parallel.vars, own, analyzer)) return true;

  const auto overlaps = [&](const Expr& index) {
    if (is_independent(index, changing, written)) return false;
    const Expr corner = with_zeros(index, own);
    const Expr within = analyzer.simplify(index - corner);
    if (!is_independent(within, changing, written)) return true;
    const Interval reach = analyzer.bounds(within);
    // Every move is a multiple of this.
    const Congruence move =
        analyzer.congruence(is_pure(corner) ? corner - with_zeros(corner, changing) : corner);
    const int64_t unit = std::gcd(move.modulus, is_pure(corner) ? move.remainder : 0);
    return reach.min < reach.max &&
           static_cast<double>(reach.max) - static_cast<double>(reach.min) >=
               static_cast<double>(unit);
  };
  return !is_independent(address(access.view, {}), changing, written) ||
         std::ranges::any_of(access.indices, overlaps);
}

}  // namespace tirc::passes
