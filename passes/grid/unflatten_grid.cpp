// Gives a GEMM's grid back its axes, where the author numbered the blocks along one and works out
// the tile from that number. Only then can plan-grid resize the tiles, and order-blocks pair them.
//
//   with kernel(grid=[24 * 16]) as block:              with kernel(grid=[24, 16]) as x, y:
//       gemm of tile (block % 24, block // 24)   ->        gemm of tile (x, y)
//
// A constant grid may use any formulas, such as those that sweep the tiles in groups. They are
// evaluated for every block, and must give each point of a rectangle once. The blocks are then the
// same ones in another order, which cannot show unless they wait for each other.
#include <algorithm>
#include <numeric>

#include "ir/arith/evaluator.h"
#include "passes/analysis/effects.h"
#include "passes/grid/main_loop.h"
#include "passes/grid/tile_axes.h"

namespace tirc::passes {
namespace {

constexpr int64_t kMostEnumeratedBlocks = 1 << 16;

// Replaces each largest part of an expression that is accepted.
class PartReplacer : public Mutator {
 public:
  explicit PartReplacer(FunctionRef<Expr(const Expr&)> replacement) : replacement_(replacement) {}

  Expr mutate_expr(const Expr& expr) override {
    const Expr replaced = replacement_(expr);
    return replaced ? replaced : Mutator::mutate_expr(expr);
  }

 private:
  FunctionRef<Expr(const Expr&)> replacement_;
};

// Writes out the bindings that depend on the block's number alone.
class FormulaInliner : public Mutator {
 public:
  explicit FormulaInliner(Var block) : block_(std::move(block)) {}

  Expr mutate_expr(const Expr& expr) override { return substitute(expr, formulas_); }

  Stmt mutate_stmt(const Stmt& stmt) override {
    constexpr int kLargestFormula = 1024;
    Stmt result = Mutator::mutate_stmt(stmt);
    const auto* let = result.as<Let>();
    if (!stmt.as<Let>()) return result;
    formulas_.erase(let->var.id());
    if (is_larger_than(let->value, kLargestFormula) || !Evaluator::prepare(let->value, {block_}))
      return result;
    formulas_[let->var.id()] = let->value;
    return seq({});
  }

 private:
  const Var block_;
  Substitution formulas_;
};

// No rewriting reaches a storage's shape, which might then name a variable that is gone.
bool computes_a_shape(const Stmt& kernel) {
  const IdSet own_vars = defined_vars(kernel);
  const auto depends = [&](const Storage& storage) {
    return std::ranges::any_of(storage->shape,
                               [&](const Expr& extent) { return uses_any(extent, own_vars); });
  };
  return contains(kernel,
                  [&](const Stmt& stmt) {
                    return stmt.as<Allocate>() && depends(stmt.as<Allocate>()->storage);
                  }) ||
         any_access(kernel, [&](const Access& access) { return depends(access.view.storage); });
}

struct Axis {
  Var var;
  Expr extent;
  Shape places;  // Of each block, where those are enumerated.
};

class Unflattener {
 public:
  Unflattener(const Kernel& kernel, Analyzer& analyzer, const Target& target)
      : kernel_(kernel),
        block_(kernel.block_vars[0]),
        analyzer_(analyzer),
        limits_(target.limits),
        body_(FormulaInliner(block_).mutate_stmt(kernel.body)) {}

  std::optional<Kernel> run() {
    const std::optional<int64_t> blocks = as_int(kernel_.grid[0]);
    const bool enumerates = blocks && *blocks > 1 && *blocks <= kMostEnumeratedBlocks;
    const auto replacement = [&](const Expr& expr) {
      return enumerates ? by_enumeration(expr, *blocks) : by_division(expr);
    };
    Kernel result = kernel_;
    result.body = PartReplacer(replacement).mutate_stmt(body_);
    if (axes_.size() != 2 || (enumerates && !is_rectangle(*blocks)) ||
        contains_expr(result.body, [&](const Expr& expr) { return equal(expr, block_); }))
      return std::nullopt;
    // Neighbouring blocks stay neighbours, unless only x has room for the other axis.
    if (enumerates && axes_[0].places[1] == axes_[0].places[0]) std::swap(axes_[0], axes_[1]);
    if (!fits_y(axes_[1])) std::swap(axes_[0], axes_[1]);
    if (!fits_y(axes_[1])) return std::nullopt;
    result.block_vars = {axes_[0].var, axes_[1].var};
    result.grid = {axes_[0].extent, axes_[1].extent};
    return result;
  }

 private:
  bool fits_y(const Axis& axis) const {
    return analyzer_.can_prove(le(axis.extent, limits_.max_grid_y));
  }

  // A formula of the block's number is `least + step * place` on some axis.
  Expr by_enumeration(const Expr& expr, int64_t blocks) {
    if (axes_.size() > 2 || (expr.type() != kInt32 && expr.type() != kInt64) || !uses(expr, block_))
      return {};
    const std::optional<Evaluator> evaluate = Evaluator::prepare(expr, {block_});
    if (!evaluate) return {};
    Shape places;
    for (int64_t block = 0; block < blocks; ++block) places.push_back((*evaluate)({&block, 1}));
    const auto [least, most] = std::ranges::minmax(places);
    if (least < 0 || most > INT32_MAX) return {};
    if (least == most) return constant(expr.type(), least);
    int64_t step = 0;
    for (const int64_t value : places) step = std::gcd(step, value - least);
    for (int64_t& value : places) value = (value - least) / step;
    auto axis = std::ranges::find(axes_, places, &Axis::places);
    if (axis == axes_.end())
      axis = axes_.insert(axis, {Var("tile", kInt32), int32((most - least) / step + 1), places});
    return cast(expr.type(), axis->var) * step + least;
  }

  bool is_rectangle(int64_t blocks) const {
    const int64_t width = std::ranges::max(axes_[0].places) + 1;
    if (width * (std::ranges::max(axes_[1].places) + 1) != blocks) return false;
    std::vector<bool> is_taken(blocks);
    for (int64_t block = 0; block < blocks; ++block)
      is_taken[axes_[1].places[block] * width + axes_[0].places[block]] = true;
    return std::ranges::count(is_taken, true) == blocks;
  }

  // `block % width` and `block // width`, in a grid of `width * height`.
  Expr by_division(const Expr& expr) {
    const auto* division = expr.as<Call>();
    if (!division || (division->op != Op::FloorMod && division->op != Op::FloorDiv) ||
        !equal(division->args[0], block_))
      return {};
    const Expr& width = division->args[1];
    const Call* product = as_call(kernel_.grid[0], Op::Mul);
    for (int side = 0; product && axes_.empty() && side < 2; ++side)
      if (equal(product->args[side], width) && analyzer_.can_prove(le(0, width)))
        axes_ = {{Var("column", kInt32), width}, {Var("row", kInt32), product->args[1 - side]}};
    if (axes_.empty() || !equal(axes_[0].extent, width)) return {};
    return cast(expr.type(), axes_[division->op == Op::FloorDiv].var);
  }

  const Kernel& kernel_;
  const Var block_;
  Analyzer& analyzer_;
  const Limits& limits_;
  const Stmt body_;
  std::vector<Axis> axes_;
};

}  // namespace

void unflatten_grid(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& stmt, Site& site) {
    Kernel kernel = *stmt.as<Kernel>();
    const auto is_one = [](const Expr& extent) { return is_int(extent, 1); };
    if (!contains_a<Gemm>(stmt) || kernel.options.fixed_launch ||
        !std::all_of(kernel.grid.begin() + 1, kernel.grid.end(), is_one) ||
        may_wait_for_blocks(stmt, site.function()) || computes_a_shape(stmt) ||
        !regrouping_obstacle(stmt, site.function()).empty())
      return stmt;
    const std::optional<MainLoop> main = find_main_loop(stmt, site.function());
    if (!main || !main->carries_only_accumulators) return stmt;
    for (size_t dim = 1; dim < kernel.grid.size(); ++dim)
      kernel.body = substitute(kernel.body, {{kernel.block_vars[dim].id(), int32(0)}});
    const std::optional<Kernel> result = Unflattener(kernel, site.analyzer(), context.target).run();
    return result ? stmt.with(*result) : stmt;
  });
}

}  // namespace tirc::passes
