#include "frontend/dialects/tilelang/empty_tiles.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "ir/builder.h"
#include "ir/visitor.h"

namespace tirc::tilelang {
namespace {

using namespace ir;

// A product with no depth adds nothing, but may still clear its sums.
Stmt clear_sums(const Stmt& stmt, const Gemm& gemm) {
  Parallel loop;
  Exprs element = gemm.c.origin;
  for (size_t dim = 0; dim < element.size(); ++dim) {
    element[dim] = element[dim] + loop.vars.emplace_back("i", kInt32);
    loop.extents.push_back(cast(kInt32, gemm.c.extents[dim]));
  }
  loop.body = stmt.with(Store{gemm.c.view, element, constant(gemm.c.view.type, 0)});
  return is_int(gemm.clear, 0) ? seq({}) : when(gemm.clear, stmt.with(loop));
}

Stmt without_empty_work(const Stmt& stmt) {
  if (const auto* gemm = stmt.as<Gemm>(); gemm && gemm->c.view.space() == Space::Fragment) {
    if (has_no_element(gemm->c.extents)) return seq({});
    if (has_no_element(gemm->a.extents)) return clear_sums(stmt, *gemm);
  }
  const auto* copy = stmt.as<Copy>();
  const auto* loop = stmt.as<Parallel>();
  const bool is_idle =
      (copy && copy->op == Op::TileCopy && has_no_element(copy->destination.extents)) ||
      (loop && has_no_element(loop->extents)) ||
      (stmt.as<For>() && is_int(stmt.as<For>()->extent, 0));
  return is_idle ? seq({}) : stmt;
}

}  // namespace

bool has_no_element(const Exprs& extents) {
  return std::ranges::any_of(extents, [](const Expr& extent) { return is_int(extent, 0); });
}

void drop_empty_tiles(Function& function) {
  const auto is_empty_tile = [](const Stmt& stmt) {
    const auto* allocation = stmt.as<Allocate>();
    return allocation && allocation->storage->space != Space::Global &&
           has_no_element(allocation->storage->shape);
  };
  if (contains(function.body, is_empty_tile))
    function.body =
        rewrite(function.body, [](const Stmt& stmt) { return without_empty_work(stmt); });
  std::unordered_set<uint64_t> used;
  rewrite_views(function.body, [&](const View& view) {
    used.insert(view.storage->id);
    return view;
  });
  function.body = rewrite(function.body, [&](const Stmt& stmt) {
    const auto* allocation = stmt.as<Allocate>();
    if (!allocation) return stmt;
    const StorageFields& tile = *allocation->storage;
    if (!used.contains(tile.id))
      return is_empty_tile(stmt) || tile.space == Space::Shared ? seq({}) : stmt;
    if (!is_empty_tile(stmt)) return stmt;
    throw CompileError(stmt.location(),
                       fmt::format("`{}` holds no element, yet the kernel reads or writes one; put "
                                   "that under an `if` on its size",
                                   tile.name));
  });
}

}  // namespace tirc::tilelang
