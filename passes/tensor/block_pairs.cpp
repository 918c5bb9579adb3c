#include "passes/tensor/block_pairs.h"

#include <algorithm>

#include "passes/analysis/addressing.h"
#include "passes/analysis/allocations.h"
#include "passes/analysis/matrix_operand.h"
#include "passes/schedule/deliveries.h"

namespace tirc::passes {
namespace {

constexpr int kPair = 2;

// The fetch of a GEMM's B, if that can be halved; else null.
const Fetch* divisible_fetch(const Gemm& gemm, const Stmt& kernel, const Fetches& fetches) {
  constexpr int kColumnStep = 32, kMostColumns = 256;
  const Storage& tile = gemm.b.view.storage;
  const int64_t columns = matrix_shape(gemm.c)[1];
  const auto fetch = std::ranges::find(fetches.all(), tile, &Fetch::storage);
  const bool has_a =
      std::ranges::find(fetches.all(), gemm.a.view.storage, &Fetch::storage) != fetches.all().end();
  if (!has_a || fetch == fetches.all().end() || !fetch->fill.as<Copy>() ||
      tile->shape.size() != 2 || !equal(gemm.b.extents, tile->shape) ||
      count_accesses(kernel, tile) != 2 || columns % kColumnStep != 0 || columns > kMostColumns ||
      (!gemm.transpose_b && columns / kPair * tile->type.bytes() % kStepBytes != 0))
    return nullptr;
  return &*fetch;
}

// The first block's thread issues the GEMM for both, so they must agree on its operands, and run it
// whenever they fetch its B.
bool is_same_in_all_blocks(const Stmt& gemm, const Fetch& fetch, const Stmt& kernel) {
  const bool stands_with_fetch = contains(kernel, [&](const Stmt& body) {
    return body.as<Seq>() && std::ranges::count_if(body.as<Seq>()->stmts, [&](const Stmt& each) {
                               return each.same_as(gemm) || each.same_as(fetch.fill);
                             }) == 2;
  });
  IdSet differing = {kernel.as<Kernel>()->block_vars[0].id()};
  visit(kernel, [&](const Stmt& stmt) {
    if (stmt.as<Let>()) differing.insert(stmt.as<Let>()->var.id());
  });
  bool same = stands_with_fetch;
  for_each_expr(gemm, [&](const Expr& expr) {
    same = same && !uses_any(expr, differing) &&
           !contains(expr, [](const Expr& each) { return as_call(each, Op::ClusterRank); });
  });
  return same;
}

Stmt halve(const Stmt& kernel, const Gemm& gemm) {
  const Storage& tile = gemm.b.view.storage;
  const int dim = 1 - operand_b(gemm).k_dim();
  Shape shape = as_ints(tile->shape).value();
  shape[dim] /= kPair;
  const Storage half =
      make_storage(tile->name, Space::Shared, tile->type, index_constants(shape), tile->location);
  const Stmt halved = rewrite(kernel, [&](const Stmt& stmt) {
    if (stmt.as<Allocate>() && stmt.as<Allocate>()->storage == tile)
      return stmt.with(Allocate{half});
    if (stmt.as<Gemm>() && stmt.as<Gemm>()->b.view.storage == tile) {
      Gemm narrow = *stmt.as<Gemm>();
      narrow.b = whole_region(whole(half));
      return stmt.with(narrow);
    }
    if (!stmt.as<Copy>() || stmt.as<Copy>()->destination.view.storage != tile) return stmt;
    Region source = stmt.as<Copy>()->source;
    const int from = spanned_dims(source)[dim];
    source.origin[from] = source.origin[from] + call(Op::ClusterRank) % kPair * shape[dim];
    source.extents[from] = int32(shape[dim]);
    return stmt.with(Copy{source, whole_region(whole(half))});
  });
  return with_layouts(
      halved, {{half->id, swizzled_layout(shape, half->type, widest_swizzle(shape, half->type))}});
}

}  // namespace

int choose_pairing_axis(const Stmt& kernel, Site& site) {
  if (!calls(kernel, Op::TileTensorGemm)) return -1;
  const Kernel& fields = *kernel.as<Kernel>();
  const Fetches fetches(fields.body, kernel, site.function());
  for (int axis = 0; axis < std::min<int>(fields.grid.size(), 2); ++axis) {
    IdSet differing = {fields.block_vars[axis].id()};
    const bool differs = contains(kernel, [&](const Stmt& stmt) {
      if (const auto* let = stmt.as<Let>(); let && uses_any(let->value, differing))
        differing.insert(let->var.id());
      if (!stmt.as<Gemm>()) return false;
      const Fetch* fetch = divisible_fetch(*stmt.as<Gemm>(), kernel, fetches);
      return !fetch || contains_expr(fetch->fill,
                                     [&](const Expr& expr) { return uses_any(expr, differing); });
    });
    if (!differs && site.analyzer().is_multiple(fields.grid[axis], kPair)) return axis;
  }
  return -1;
}

Stmt with_halves_of_b(const Stmt& kernel, const Fetches& fetches) {
  Kernel paired = *kernel.as<Kernel>();
  if (paired.options.cluster != kPair || paired.options.splits > 1) return {};
  paired.options.cta_pairs = true;
  Stmt result = kernel.with(paired);
  const bool fails = contains(kernel, [&](const Stmt& stmt) {
    if (!stmt.as<Gemm>()) return false;
    const Fetch* fetch = divisible_fetch(*stmt.as<Gemm>(), kernel, fetches);
    if (!fetch || !is_common(*fetch, kernel) || !is_same_in_all_blocks(stmt, *fetch, kernel))
      return true;
    result = halve(result, *stmt.as<Gemm>());
    return false;
  });
  return fails ? Stmt() : result;
}

}  // namespace tirc::passes
