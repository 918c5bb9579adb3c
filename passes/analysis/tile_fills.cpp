#include "passes/analysis/tile_fills.h"

#include <algorithm>

namespace tirc::passes {
namespace {

constexpr size_t kMostPieces = 128;

struct Piece {
  Shape origin;
  Shape extents;

  bool overlaps(const Piece& other) const {
    for (size_t dim = 0; dim < origin.size(); ++dim)
      if (origin[dim] >= other.origin[dim] + other.extents[dim] ||
          other.origin[dim] >= origin[dim] + extents[dim])
        return false;
    return true;
  }
};

// Runs a nest of constant loops around copies, and notes where each copy lands.
class PieceFinder {
 public:
  Storage covered_tile(const Stmt& nest) {
    if (!walk(nest) || !tile_) return nullptr;
    int64_t elements = 0;
    for (const Piece& piece : pieces_) elements += element_count(piece.extents);
    return elements == element_count(as_ints(tile_->shape).value()) ? tile_ : nullptr;
  }

 private:
  bool walk(const Stmt& stmt) {
    if (stmt.as<Seq>())
      return std::ranges::all_of(statements(stmt), [&](const Stmt& each) { return walk(each); });
    if (const auto* let = stmt.as<Let>()) {
      values_[let->var.id()] = substitute(let->value, values_);
      return true;
    }
    if (const auto* copy = stmt.as<Copy>()) return add(*copy);
    const auto* loop = stmt.as<For>();
    const std::optional<int64_t> trips = loop ? as_int(loop->extent) : std::nullopt;
    if (!trips || *trips > kMostPieces) return false;
    for (int64_t trip = 0; trip < *trips; ++trip) {
      values_[loop->var.id()] = constant(loop->var.type(), trip);
      if (!walk(loop->body)) return false;
    }
    return true;
  }

  bool add(const Copy& copy) {
    const View& view = copy.destination.view;
    const std::optional<Shape> shape = as_ints(view.shape),
                               extents = as_ints(copy.destination.extents),
                               origin = as_ints(analyzer_.simplify(
                                   substitute(copy.destination.origin, values_)));
    if (copy.op != Op::TileCopy || view.space() != Space::Shared || !is_whole(view) || !shape ||
        !extents || !origin || (tile_ && tile_ != view.storage) || pieces_.size() == kMostPieces)
      return false;
    tile_ = view.storage;
    const Piece piece = {*origin, *extents};
    for (size_t dim = 0; dim < shape->size(); ++dim)
      if (piece.origin[dim] < 0 || piece.extents[dim] < 1 ||
          piece.origin[dim] + piece.extents[dim] > (*shape)[dim])
        return false;
    if (std::ranges::any_of(pieces_, [&](const Piece& old) { return old.overlaps(piece); }))
      return false;
    pieces_.push_back(piece);
    return true;
  }

  Analyzer analyzer_;
  Substitution values_;
  Storage tile_;
  std::vector<Piece> pieces_;
};

// Whether the iterations pair up with the tile's elements in order, extents of 1 aside.
bool is_elementwise(const Store& store, const Parallel& loop) {
  size_t axis = 0;
  const auto skip_single_axes = [&] {
    while (axis < loop.vars.size() && is_int(loop.extents[axis], 1)) ++axis;
  };
  for (size_t dim = 0; dim < store.indices.size(); ++dim) {
    if (is_int(store.view.shape[dim], 1)) continue;
    skip_single_axes();
    if (axis == loop.vars.size() || !equal(store.indices[dim], loop.vars[axis]) ||
        !equal(store.view.shape[dim], loop.extents[axis]))
      return false;
    ++axis;
  }
  skip_single_axes();
  return axis == loop.vars.size();
}

// The storage whose element of this iteration every path through `body` stores, and no other.
Storage gathered_tile(const Stmt& body, const Parallel& loop) {
  const Stmts stmts = statements(body);
  if (stmts.empty() || !std::all_of(stmts.begin(), stmts.end() - 1,
                                    [](const Stmt& each) { return each.as<Let>() != nullptr; }))
    return nullptr;
  if (const auto* branch = stmts.back().as<If>()) {
    const Storage tile = gathered_tile(branch->then_body, loop);
    return tile == gathered_tile(branch->else_body, loop) ? tile : nullptr;
  }
  const auto* store = stmts.back().as<Store>();
  const bool fills = store && store->view.space() == Space::Shared && is_whole(store->view) &&
                     as_ints(loop.extents) && is_elementwise(*store, loop);
  return fills ? store->view.storage : nullptr;
}

// The tile that an arm of a branch fills, after any bindings.
Storage filled_by_arm(const Stmt& arm) {
  const Stmts stmts = statements(arm);
  const auto only_binds = [](const Stmt& each) {
    return each.as<Let>() && !has_effect(each.as<Let>()->value);
  };
  return !stmts.empty() && std::all_of(stmts.begin(), stmts.end() - 1, only_binds)
             ? filled_shared_tile(stmts.back())
             : nullptr;
}

Storage filled_by_branch(const If& branch) {
  if (is_empty(branch.else_body) || has_effect(branch.condition)) return nullptr;
  const Storage tile = filled_by_arm(branch.then_body);
  return tile && tile == filled_by_arm(branch.else_body) ? tile : nullptr;
}

}  // namespace

bool fills_tile(const Stmt& stmt) {
  const auto* copy = stmt.as<Copy>();
  if (!copy || copy->op != Op::TileCopy) return false;
  const View& tile = copy->destination.view;
  return is_whole(tile) && as_ints(tile.shape) && equal(copy->destination.extents, tile.shape) &&
         equal(copy->destination.origin, whole_region(tile).origin) &&
         count_accesses(stmt, tile.storage) == 1;
}

Storage overwritten_tile(const Parallel& loop) { return gathered_tile(loop.body, loop); }

Storage filled_shared_tile(const Stmt& stmt) {
  Storage tile;
  if (const auto* loop = stmt.as<Parallel>())
    tile = overwritten_tile(*loop);
  else if (const auto* branch = stmt.as<If>())
    tile = filled_by_branch(*branch);
  else if (stmt.as<Copy>() || stmt.as<For>())
    tile = PieceFinder().covered_tile(stmt);
  const bool does_more = tile && any_access(stmt, [&](const Access& access) {
                           return access.view.storage == tile ? access.reads : access.writes;
                         });
  return does_more ? nullptr : tile;
}

Storage loaded_shared_tile(const Stmt& stmt) {
  const Storage tile = filled_shared_tile(stmt);
  const bool loads =
      tile && touches(stmt, Space::Global) && !touches(stmt, Space::Fragment) &&
      !contains(stmt, [](const Stmt& each) {
        return each.as<Copy>() && each.as<Copy>()->source.view.space() != Space::Global;
      });
  return loads ? tile : nullptr;
}

bool reads_shared_matrix(const Stmt& fill) {
  return any_access(fill, [](const Access& access) {
    return access.reads && access.view.space() == Space::Shared && access.indices.size() > 1;
  });
}

Storage cleared_fragment(const Stmt& stmt) {
  const auto* loop = stmt.as<Parallel>();
  const auto* store = loop ? loop->body.as<Store>() : nullptr;
  const bool clears = store && store->view.space() == Space::Fragment && is_whole(store->view) &&
                      has_zero_bits(store->value) && equal(loop->extents, store->view.shape) &&
                      equal(store->indices, Exprs(loop->vars.begin(), loop->vars.end()));
  return clears ? store->view.storage : nullptr;
}

}  // namespace tirc::passes
