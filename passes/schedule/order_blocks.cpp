#include <algorithm>
#include <cmath>

#include "passes/analysis/fetches.h"
#include "passes/declarations.h"

namespace tirc::passes {
namespace {

constexpr int64_t kMostTiles = (int64_t{1} << 31) - (1 << 16);

// Rows of the grid to sweep together, so that the blocks resident at one time fetch the fewest
// bytes; 0 unless rows share some tiles and columns others.
int choose_panel(const Kernel& kernel, const Fetches& fetches, const Target& target) {
  if (kernel.grid.size() < 2) return 0;
  double by_column = 0, by_row = 0;
  for (const Fetch& fetch : fetches.all()) {
    const Region& source = fetch.copy.as<Copy>()->source;
    const Expr start = address(source.view, source.origin);
    const bool x = uses(start, kernel.block_vars[0]), y = uses(start, kernel.block_vars[1]);
    const int64_t bytes = element_count(*as_ints(fetch.storage->shape)) * source.view.type.bytes();
    if (x != y && !fetch.owners.empty()) (x ? by_column : by_row) += static_cast<double>(bytes);
  }
  if (by_column == 0 || by_row == 0) return std::max(kernel.options.raster_panel, 0);
  const double best = std::sqrt(static_cast<double>(target.limits.num_sms) * by_column / by_row);
  return 1 << std::clamp<int>(std::lround(std::log2(best)), 0, 6);
}

// A persistent block fetches its next tile during the epilogue of this one. Tiles are dealt out in
// turn, which is fair only if they all take as long.
bool should_persist(const Stmt& stmt, const Fetches& fetches) {
  const IdSet device_vars = defined_vars(stmt);
  const bool uneven = contains(stmt, [&](const Stmt& each) {
    const Expr test = each.as<For>()  ? each.as<For>()->extent
                      : each.as<If>() ? each.as<If>()->condition
                                      : Expr();
    return test && calls(each, Op::TileWgmma) && !is_independent(test, device_vars, {});
  });
  return !uneven && !fetches.all().empty() && calls(stmt, Op::TileWgmma) &&
         !contains(stmt, [](const Stmt& each) { return each.as<ThreadSet>() != nullptr; });
}

// Binds the author's block variables from the number of a tile.
Stmt bind_blocks(const Stmt& stmt, const Expr& tile, int panel) {
  const Kernel& kernel = *stmt.as<Kernel>();
  Stmts stmts;
  const auto bind = [&](const Var& var, const Expr& value) {
    stmts.push_back(stmt.with(Let{var, value}));
    return var;
  };
  Exprs grid(3, int32(1));
  for (size_t axis = 0; axis < kernel.grid.size(); ++axis)
    grid[axis] = cast(kInt32, kernel.grid[axis]);
  const Expr plane = grid[0] * grid[1], within_plane = kernel.grid.size() > 2 ? tile % plane : tile;
  Exprs blocks = {within_plane % grid[0], within_plane / grid[0], tile / plane};
  if (panel > 1) {
    const Expr rows = minimum(grid[1], panel), area = rows * grid[0];
    const Var first = bind(Var("first_row", kInt32), within_plane / area * rows);
    const Expr height = is_int(grid[1] % rows, 0)
                            ? rows
                            : Expr(bind(Var("rows", kInt32), minimum(grid[1] - first, rows)));
    blocks[0] = within_plane % area / height;
    blocks[1] = first + within_plane % area % height;
  }
  for (size_t axis = 0; axis < kernel.grid.size(); ++axis) {
    const Var block = bind(kernel.block_vars[axis], blocks[axis]);
    stmts.push_back(
        perform(stmt.location(), Op::Assume, {logical_and(le(0, block), lt(block, grid[axis]))}));
  }
  return seq(stmts);
}

Stmt renumber(const Stmt& stmt, int panel, bool persistent) {
  Kernel kernel = *stmt.as<Kernel>();
  Stmts host;
  const auto check = [&](const Expr& count) {
    if (!as_int(count))
      host.push_back(stmt.with(
          Assert{le(count, kMostTiles), "the grid is too large: it has more than 2^31 blocks"}));
  };
  Expr wide = constant(kInt64, 1);
  for (const Expr& extent : kernel.grid) check(wide = wide * maximum(extent, 0));
  const Expr tiles = cast(kInt32, wide);
  const Var block("block", kInt32);
  if (persistent) {
    // Staging buffers, and the wait that ends their last use, stay outside the loop.
    Stmts body = statements(kernel.body), before, after;
    while (!body.empty() && body[0].as<Allocate>() && body[0].as<Allocate>()->self_ordered)
      before.push_back(body[0]), body.erase(body.begin());
    if (as_call(body.back(), Op::TmaStoreWaitRead)) after.push_back(body.back()), body.pop_back();
    const Var round("round", kInt32);
    const Expr blocks = call(Op::GridSize);
    const Stmt tile = seq({bind_blocks(stmt, round * blocks + block, panel), seq(body)});
    kernel.body =
        seq({seq(before), stmt.with(For{round, ceildiv(tiles - block, blocks), tile}), seq(after)});
  } else {
    kernel.body = seq({bind_blocks(stmt, block, panel), kernel.body});
  }
  kernel.block_vars = {block};
  kernel.grid = {tiles};
  kernel.options.persistent = persistent;
  return seq({seq(host), stmt.with(kernel)});
}

}  // namespace

void order_blocks(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& stmt, Site& site) {
    // Blocks that wait for each other may rely on the order in which they start.
    const bool may_wait =
        contains(stmt, [](const Stmt& each) { return each.as<While>() != nullptr; }) ||
        calls(stmt, [](const OpInfo& row) {
          return row.op == Op::AtomicLoad || row.op == Op::GridSize || row.traits.mbarrier;
        });
    const Kernel& kernel = *stmt.as<Kernel>();
    const std::optional<Shape> grid = as_ints(kernel.grid);
    if (may_wait || (grid && (element_count(*grid) <= context.target.limits.num_sms ||
                              element_count(*grid) > kMostTiles)))
      return stmt;
    const Fetches fetches(kernel.body, stmt, site.function());
    const int panel = choose_panel(kernel, fetches, context.target);
    const bool persistent = should_persist(stmt, fetches);
    return panel > 1 || persistent ? renumber(stmt, panel, persistent) : stmt;
  });
}

}  // namespace tirc::passes
