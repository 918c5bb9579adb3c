// A shared tile whose rows, or columns, are always filled alike keeps only one of them:
//
//   for i, j in parallel(64, 64): gate[i, j] = G[i]         for i in parallel(64): gate[i] = G[i]
//   copy(gate, x)                                     ->    for i, j in parallel(64, 64):
//                                                               x[i, j] = gate[i]
#include <algorithm>

#include "passes/analysis/scheduling.h"
#include "passes/analysis/thread_values.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

template <class List>
List without(List list, size_t dim) {
  list.erase(list.begin() + dim);
  return list;
}

// Whether the loop sets every element of `tile`, to values that do not change along `dim`.
bool fills_alike(const Stmt& stmt, const Storage& tile, size_t dim) {
  const auto* loop = stmt.as<Parallel>();
  const auto* store = loop ? loop->body.as<Store>() : nullptr;
  return store && store->view.storage == tile && !loop->layout && is_whole(store->view) &&
         equal(loop->extents, tile->shape) &&
         equal(store->indices, Exprs(loop->vars.begin(), loop->vars.end())) &&
         !uses(store->value, loop->vars[dim]) && !has_effect(store->value) &&
         store->value.type().lanes == 1 && count_accesses(stmt, tile) == 1;
}

bool is_broadcast(const Stmt& kernel, const Storage& tile, size_t dim) {
  int plain = 0;
  visit(kernel, [&](const Stmt& stmt) {
    plain += fills_alike(stmt, tile, dim) && !ThreadValues(kernel).knows_its_thread(stmt);
    const auto* copy = stmt.as<Copy>();
    const bool is_plain_copy =
        copy && copy->op == Op::TileCopy && !copy->layout && !is_thread_local(stmt);
    for_each_own_access(stmt, [&](const Access& access) {
      plain += access.view.storage == tile && !access.writes && is_whole(access.view) &&
               (access.form == Access::Form::Element
                    ? access.lanes == 1
                    : access.form == Access::Form::Region && is_plain_copy);
    });
  });
  return plain == count_accesses(kernel, tile);
}

Stmt shrink(const Stmt& kernel, const Storage& tile, size_t dim, Site& outer) {
  const View line = whole(make_storage(tile->name, Space::Shared, tile->type,
                                       without(tile->shape, dim), tile->location));
  const Stmt filled = outer.rewrite_inside(kernel, [&](const Stmt& stmt, Site& site) -> Stmt {
    if (stmt.as<Allocate>() && stmt.as<Allocate>()->storage == tile)
      return stmt.with(Allocate{line.storage});
    if (const auto* copy = stmt.as<Copy>(); copy && copy->source.view.storage == tile)
      return copy_as_loop(*copy, stmt.location(), site);
    if (!fills_alike(stmt, tile, dim)) return {};
    const Parallel& loop = *stmt.as<Parallel>();
    const Store& store = *loop.body.as<Store>();
    return stmt.with(
        Parallel{without(loop.vars, dim), without(loop.extents, dim),
                 loop.body.with(Store{line, without(store.indices, dim), store.value})});
  });
  return rewrite_exprs(filled, [&](const Expr& expr) {
    const auto* loaded = expr.as<Load>();
    return loaded && loaded->view.storage == tile ? load(line, without(loaded->indices, dim))
                                                  : expr;
  });
}

}  // namespace

void shrink_broadcast_tiles(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& original, Site& site) {
    if (has_own_roles(original)) return original;
    Stmt kernel = original;
    visit(original, [&](const Stmt& stmt) {
      const auto* store = stmt.as<Parallel>() ? stmt.as<Parallel>()->body.as<Store>() : nullptr;
      if (!store || store->view.space() != Space::Shared || store->indices.size() < 2) return;
      const Storage& tile = store->view.storage;
      for (size_t dim = 0; dim < tile->shape.size(); ++dim)
        if (!is_int(tile->shape[dim], 1) && fills_alike(stmt, tile, dim) && touches(kernel, tile) &&
            is_broadcast(kernel, tile, dim))
          kernel = shrink(kernel, tile, dim, site);
    });
    return kernel;
  });
}

}  // namespace tirc::passes
