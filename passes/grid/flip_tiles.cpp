// Tensor cores read a 16-bit operand in either orientation. So where threads transpose a tensor
// into a shared tile that only GEMMs read, the tile is stored as the tensor is. Its loop then has
// wide accesses, or becomes a copy:
//
//   for n, k in parallel([128, 64]):                 for n, k in parallel([128, 64]):
//       tile[k, n] = B[row + n, k]          ->           tile[n, k] = B[row + n, k]
//   gemm(a, tile, c)                                 gemm(a, tile, c, transpose_b=True)
#include <algorithm>
#include <utility>

#include "passes/analysis/accesses.h"
#include "passes/analysis/scheduling.h"
#include "passes/analysis/site.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// Whether the store's rows, and not its columns, run along a row of some tensor, and no tensor
// suits the tile as it is.
bool transposes(const Store& store, const Parallel& loop) {
  Substitution values;
  visit(loop.body, [&](const Stmt& stmt) {
    if (const auto* let = stmt.as<Let>()) values[let->var.id()] = substitute(let->value, values);
  });
  const auto follows = [&](const Access& load, const Expr& index) {
    return std::ranges::any_of(loop.vars, [&](const Var& var) {
      return uses(index, var) && uses(load.indices.back(), var);
    });
  };
  const Exprs place = substitute(store.indices, values);
  bool along_rows = false, along_columns = false;
  for_each_access(substitute(store.value, values), [&](const Access& load) {
    if (load.view.space() != Space::Global || load.indices.size() < 2) return;
    along_rows |= follows(load, place[0]);
    along_columns |= follows(load, place[1]);
  });
  return along_rows && !along_columns;
}

std::vector<Storage> tiles_to_flip(const Stmt& kernel, Site& site) {
  std::vector<Storage> tiles;
  IdSet kept, multiplied, filled;
  site.visit_inside(kernel, [&](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    if (allocate && allocate->storage->space == Space::Shared &&
        allocate->storage->shape.size() == 2 && allocate->storage->type.bits() == 16 &&
        !site.enclosing<Parallel>())
      tiles.push_back(allocate->storage);
    for_each_own_access(stmt, [&](const Access& access) {
      const auto* gemm = stmt.as<Gemm>();
      const auto* store = stmt.as<Store>();
      const auto* loop = site.enclosing<Parallel>();
      if (access.view.space() != Space::Shared) return;
      const uint64_t id = access.view.storage->id;
      const bool is_plain =
          is_whole(access.view) && access.indices.size() == 2 && access.lanes == 1;
      if (is_plain && gemm && gemm->op == Op::TileGemm && gemm->metadata.empty() &&
          !access.writes && access.form == Access::Form::Region)
        multiplied.insert(id);
      else if (is_plain && store && access.writes && access.form == Access::Form::Element && loop &&
               transposes(*store, *loop))
        filled.insert(id);
      else
        kept.insert(id);
    });
  });
  std::erase_if(tiles, [&](const Storage& tile) {
    return kept.contains(tile->id) || !multiplied.contains(tile->id) || !filled.contains(tile->id);
  });
  return tiles;
}

// The author's layout goes, since only an address could show it.
Stmt flip(const Stmt& kernel, const Storage& tile) {
  const auto swapped = [](const Exprs& pair) { return Exprs{pair[1], pair[0]}; };
  const View flipped = whole(
      make_storage(tile->name, Space::Shared, tile->type, swapped(tile->shape), tile->location));
  const auto flip_operand = [&](Region& operand, bool& is_transposed) {
    if (operand.view.storage != tile) return;
    operand = {flipped, swapped(operand.origin), swapped(operand.extents)};
    is_transposed = !is_transposed;
  };
  return rewrite(kernel, [&](const Stmt& stmt) {
    if (const auto* allocate = stmt.as<Allocate>(); allocate && allocate->storage == tile)
      return stmt.with(Allocate{flipped.storage});
    if (const auto* store = stmt.as<Store>(); store && store->view.storage == tile)
      return stmt.with(Store{flipped, swapped(store->indices), store->value});
    if (!stmt.as<Gemm>()) return stmt;
    Gemm gemm = *stmt.as<Gemm>();
    flip_operand(gemm.a, gemm.transpose_a);
    flip_operand(gemm.b, gemm.transpose_b);
    return stmt.with(gemm);
  });
}

}  // namespace

void flip_tiles(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& original, Site& site) {
    Stmt kernel = original;
    if (!contains_a<Gemm>(kernel) || is_scheduled_by_hand(kernel)) return kernel;
    for (const Storage& tile : tiles_to_flip(original, site)) kernel = flip(kernel, tile);
    return kernel;
  });
}

}  // namespace tirc::passes
