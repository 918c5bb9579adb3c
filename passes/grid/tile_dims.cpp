#include "passes/grid/tile_dims.h"

#include <algorithm>

#include "passes/analysis/addressing.h"

namespace tirc::passes {
namespace {

bool is_tile(const View& view) { return view.space() != Space::Global; }

TileDim dim_of(const View& view, int dim) { return {view.storage->id, dim}; }

}  // namespace

TileDims::TileDims(const Stmt& kernel) {
  visit(kernel, [&](const Stmt& stmt) { add(stmt); });
}

TileDim TileDims::root(TileDim dim) {
  const TileDim parent = parents_.try_emplace(dim, dim).first->second;
  return parent == dim ? dim : parents_[dim] = root(parent);
}

std::set<TileDim> TileDims::class_of(TileDim dim) {
  const TileDim wanted = root(dim);
  std::set<TileDim> members;
  for (const auto& [each, parent] : parents_)
    if (root(each) == wanted) members.insert(each);
  return members;
}

bool TileDims::is_pinned(const std::set<TileDim>& dims) const {
  return std::ranges::any_of(dims, [&](TileDim dim) { return pinned_.contains(dim); });
}

bool TileDims::is_summed(const std::set<TileDim>& dims) const {
  return std::ranges::any_of(dims, [&](TileDim dim) { return summed_.contains(dim); });
}

void TileDims::add(const Stmt& stmt) {
  if (const auto* loop = stmt.as<Parallel>()) {
    for (size_t dim = 0; dim < loop->vars.size(); ++dim) {
      const uint64_t id = loop->vars[dim].id();
      if (!equal(loop_extents_.try_emplace(id, loop->extents[dim]).first->second,
                 loop->extents[dim]))
        pinned_.insert({id, 0});
    }
  } else if (const auto* copy = stmt.as<Copy>()) {
    pair_up(copy->source, spanned_dims(copy->source), copy->destination,
            spanned_dims(copy->destination));
  } else if (const auto* gemm = stmt.as<Gemm>()) {
    add_gemm(*gemm);
  } else if (const auto* reduce = stmt.as<Reduce>()) {
    std::vector<int> kept = spanned_dims(reduce->source);
    std::erase(kept, reduce->dim);
    pair_up(reduce->source, kept, reduce->destination, spanned_dims(reduce->destination));
    pinned_.insert(dim_of(reduce->source.view, reduce->dim));
  } else if (const auto* scan = stmt.as<Scan>()) {
    pair_up(scan->source, spanned_dims(scan->source), scan->destination,
            spanned_dims(scan->destination));
    pinned_.insert(dim_of(scan->source.view, scan->dim));
  }
  for_each_own_access(stmt, [&](const Access& access) {
    if (!is_tile(access.view)) return;
    if (access.form == Access::Form::Address || access.lanes > 1 || !is_whole(access.view) ||
        access.view.space() == Space::Local) {
      for (int dim = 0; dim < std::max(access.view.storage->shape.size(), access.indices.size());
           ++dim)
        pinned_.insert(dim_of(access.view, dim));
    } else if (access.form == Access::Form::Element) {
      add_element(access);
    }
  });
}

void TileDims::add_element(const Access& access) {
  for (int dim = 0; dim < access.indices.size(); ++dim) {
    const auto* variable = access.indices[dim].as<Variable>();
    const auto loop = variable ? loop_extents_.find(variable->id) : loop_extents_.end();
    if (loop != loop_extents_.end() && equal(loop->second, access.view.shape[dim]))
      unite(dim_of(access.view, dim), {variable->id, 0});
    else
      pinned_.insert(dim_of(access.view, dim));
  }
}

void TileDims::pin_unless_whole(const Region& region) {
  for (int dim = 0; is_tile(region.view) && dim < region.extents.size(); ++dim)
    if (!is_int(region.origin[dim], 0) || !equal(region.extents[dim], region.view.shape[dim]))
      pinned_.insert(dim_of(region.view, dim));
}

void TileDims::pair_up(const Region& a, std::span<const int> a_dims, const Region& b,
                       std::span<const int> b_dims) {
  pin_unless_whole(a);
  pin_unless_whole(b);
  if (!is_tile(a.view) || !is_tile(b.view)) return;
  for (size_t index = 0; index < a_dims.size(); ++index)
    unite(dim_of(a.view, a_dims[index]), dim_of(b.view, b_dims[index]));
}

void TileDims::add_gemm(const Gemm& gemm) {
  const auto matrix = [&](const Region& region, bool is_transposed) {
    pin_unless_whole(region);
    const int last = static_cast<int>(region.extents.size()) - 1;
    return std::pair(dim_of(region.view, last - !is_transposed),
                     dim_of(region.view, last - is_transposed));
  };
  const auto [a_rows, a_depth] = matrix(gemm.a, gemm.transpose_a);
  const auto [b_depth, b_columns] = matrix(gemm.b, gemm.transpose_b);
  const auto [c_rows, c_columns] = matrix(gemm.c, false);
  unite(a_rows, c_rows);
  unite(b_columns, c_columns);
  unite(a_depth, b_depth);
  summed_.insert(a_depth);
}

}  // namespace tirc::passes
