#include "passes/grid/resize_tiles.h"

#include <algorithm>

#include "passes/analysis/addressing.h"
#include "passes/analysis/allocations.h"

namespace tirc::passes {
namespace {

class Resizer : public Mutator {
 public:
  Resizer(const TileAxis& axis, int64_t size, Expr shift, Expr counter)
      : axis_(axis), size_(int32(size)), shift_(std::move(shift)), counter_(std::move(counter)) {}

  View mutate_view(const View& view) override {
    return axis_.crosses(view.storage) ? whole(resized(view.storage)) : Mutator::mutate_view(view);
  }

  Expr mutate_expr(const Expr& expr) override {
    if (expr.as<Variable>()) {
      const Var var(expr);
      if (var.id() == axis_.counter.id()) return counter_;
      return axis_.has(var) ? shift_ + var : expr;
    }
    const auto* element = expr.as<Load>();
    if (!element) return Mutator::mutate_expr(expr);
    return {expr.type(),
            Load{mutate_view(element->view), indices(element->view, element->indices)}};
  }

  Stmt mutate_stmt(const Stmt& stmt) override {
    if (const auto* store = stmt.as<Store>())
      return stmt.with(Store{mutate_view(store->view), indices(store->view, store->indices),
                             mutate_expr(store->value)});
    Stmt result = Mutator::mutate_stmt(stmt);
    // It may be false at positions that the author's tiles did not reach.
    if (as_call(stmt, Op::Assume) && axis_.is_free && !result.same_as(stmt)) return seq({});
    if (result.as<Allocate>()) return result.with(resize(*result.as<Allocate>()));
    if (result.as<Parallel>()) return result.with(resize(*result.as<Parallel>()));
    if (result.as<Copy>()) return result.with(resize(*result.as<Copy>()));
    if (result.as<Gemm>()) return result.with(resize(*result.as<Gemm>()));
    if (result.as<Reduce>()) return result.with(resize_ends(*result.as<Reduce>()));
    if (result.as<Scan>()) return result.with(resize_ends(*result.as<Scan>()));
    return result;
  }

 private:
  Storage resized(const Storage& tile) {
    Storage& known = resized_[tile->id];
    if (known) return known;
    StorageFields fields = *tile;
    for (int dim = 0; dim < fields.shape.size(); ++dim)
      if (axis_.has(tile, dim)) fields.shape[dim] = size_;
    return known = std::make_shared<const StorageFields>(std::move(fields));
  }

  Exprs indices(const View& view, Exprs indices) {
    for (int dim = 0; dim < indices.size(); ++dim)
      if (!axis_.has(view.storage, dim)) indices[dim] = mutate_expr(indices[dim]);
    return indices;
  }

  void resize(Region& region) const {
    for (int dim = 0; dim < region.extents.size(); ++dim)
      if (axis_.has(region.view.storage, dim)) region.extents[dim] = size_;
  }

  Allocate resize(Allocate allocate) {
    if (axis_.crosses(allocate.storage)) allocate.storage = resized(allocate.storage);
    return allocate;
  }

  Parallel resize(Parallel loop) const {
    for (size_t dim = 0; dim < loop.vars.size(); ++dim)
      if (axis_.has(loop.vars[dim])) loop.extents[dim] = size_;
    return loop;
  }

  Gemm resize(Gemm gemm) const {
    for (Region* operand : {&gemm.a, &gemm.b, &gemm.c}) resize(*operand);
    return gemm;
  }

  Copy resize(Copy copy) const {
    for (const auto& [tensor, tile] :
         {std::pair(&copy.source, &copy.destination), std::pair(&copy.destination, &copy.source)}) {
      if (tensor->view.space() != Space::Global) continue;
      const std::vector<int> in_tensor = spanned_dims(*tensor), in_tile = spanned_dims(*tile);
      for (size_t index = 0; index < in_tile.size(); ++index) {
        if (!axis_.has(tile->view.storage, in_tile[index])) continue;
        tensor->origin[in_tensor[index]] = tensor->origin[in_tensor[index]] + shift_;
        tensor->extents[in_tensor[index]] = size_;
      }
    }
    return resize_ends(copy);
  }

  template <class Node>
  Node resize_ends(Node node) const {
    resize(node.source);
    resize(node.destination);
    return node;
  }

  const TileAxis& axis_;
  const Expr size_, shift_, counter_;
  std::map<uint64_t, Storage> resized_;
};

}  // namespace

Stmt with_new_storage_ids(const Stmt& kernel) {
  std::map<uint64_t, Storage> renamed;
  const Stmt allocated = edit_allocations(kernel, [&](Allocate& allocate) {
    const StorageFields& old = *allocate.storage;
    if (old.space == Space::Global || is_scalar_variable(old)) return;
    allocate.storage = renamed[old.id] =
        make_storage(old.name, old.space, old.type, old.shape, old.location);
  });
  return rewrite_views(allocated, [&](View view) {
    if (renamed.contains(view.storage->id)) view.storage = renamed.at(view.storage->id);
    return view;
  });
}

Stmt without_layouts(const Stmt& kernel) {
  return rewrite(edit_allocations(kernel, [](Allocate& allocate) { allocate.layout.reset(); }),
                 [](const Stmt& stmt) {
                   const auto cleared = [&](auto node) {
                     node.layout.reset();
                     return stmt.with(node);
                   };
                   return stmt.as<Parallel>() ? cleared(*stmt.as<Parallel>())
                          : stmt.as<Copy>()   ? cleared(*stmt.as<Copy>())
                                              : stmt;
                 });
}

Stmt with_tile_size(const Stmt& stmt, const TileAxis& axis, int64_t size, const Expr& shift,
                    const Expr& counter) {
  return Resizer(axis, size, shift, counter).mutate_stmt(stmt);
}

Stmt resize_tiles(const Stmt& stmt, const TileAxis& axis, int64_t size) {
  // TMA is slow to make the zeros outside a tensor, so the last tile stays inside if it can.
  const bool steps_back = axis.may_step_back && !is_int(axis.length % size, 0) &&
                          as_int(axis.length).value_or(INT64_MAX) > size;
  if (size == axis.size && !steps_back) return stmt;
  const Var& counter = axis.counter;
  Kernel kernel = *stmt.as<Kernel>();
  if (axis.is_free) {
    Expr start = counter * size;
    if (steps_back) start = minimum(start, cast(start.type(), maximum(axis.length - size, 0)));
    kernel.body = with_tile_size(kernel.body, axis, size, start, constant(counter.type(), 0));
  } else {
    const int64_t pieces = axis.size / size;
    kernel.body =
        with_tile_size(kernel.body, axis, size, counter % pieces * size, counter / pieces);
  }

  const auto count_with = [&](const Expr& extent) {
    return steps_back ? cast(extent.type(), ceildiv(axis.length, size))
                      : axis.count_with(size, extent);
  };
  if (const auto block = std::ranges::find(kernel.block_vars, counter.id(), &Var::id);
      block != kernel.block_vars.end()) {
    Expr& extent = kernel.grid[block - kernel.block_vars.begin()];
    extent = count_with(extent);
  } else if (defined_vars(kernel.body).contains(counter.id())) {
    kernel.body = rewrite(kernel.body, [&](const Stmt& each) {
      if (!each.as<For>() || each.as<For>()->var.id() != counter.id()) return each;
      For loop = *each.as<For>();
      loop.extent = count_with(loop.extent);
      return each.with(loop);
    });
  } else {
    kernel.block_vars.push_back(counter);
    kernel.grid.push_back(count_with(int32(1)));
  }
  return stmt.with(kernel);
}

}  // namespace tirc::passes
