#include "passes/schedule/tile_order.h"

namespace tirc::passes {
namespace {

constexpr int64_t kMostBlocks = (int64_t{1} << 31) - (1 << 16);

// Binds the author's block variables from the number of a tile.
class TileLocator {
 public:
  TileLocator(const Stmt& kernel, const TileOrder& order)
      : stmt_(kernel), kernel_(*kernel.as<Kernel>()), order_(order) {
    for (size_t axis = 0; axis < kernel_.grid.size(); ++axis)
      grid_[axis] =
          cast(kInt32, kernel_.grid[axis]) / (axis == order.paired_axis ? kPairedBlocks : 1);
  }

  Stmt locate(const Expr& tile) {
    Exprs place = order_.growing_axis >= 0 ? by_length(tile) : by_panel(tile);
    if (order_.paired_axis >= 0)
      place[order_.paired_axis] = place[order_.paired_axis] * kPairedBlocks + call(Op::ClusterRank);
    for (size_t axis = 0; axis < kernel_.grid.size(); ++axis) {
      const Var& block = kernel_.block_vars[axis];
      stmts_.push_back(stmt_.with(Let{block, place[axis]}));
      stmts_.push_back(
          perform(stmt_.location(), Op::Assume,
                  {logical_and(le(0, block), lt(block, cast(kInt32, kernel_.grid[axis])))}));
    }
    return seq(stmts_);
  }

 private:
  struct Swept {
    Expr along, line, group;
  };

  Expr bind(const char* name, const Expr& value) {
    Var var(name, kInt32);
    stmts_.push_back(stmt_.with(Let{var, value}));
    return var;
  }

  // Goes along `width` of the `lines` at once, and then on to the next group of them.
  Swept sweep(const Expr& tile, const Expr& length, const Expr& lines, int width) {
    // A constant area saves a division at run time.
    const bool fits = as_int(length).value_or(kMostBlocks) * width < kMostBlocks;
    const Expr full = fits && !as_int(lines) ? int32(width) : minimum(lines, width);
    const Expr area = full * length;
    const Expr group = bind("group", tile / area), first = group * full;
    const Expr within = tile % area;
    if (is_int(lines % full, 0)) return {within / full, first + within % full, group};
    // Only the last group may be narrower.
    const Expr count = bind("lines", maximum(minimum(lines - first, full), 1));
    const Expr along = bind("along", if_then_else(eq(count, full), within / full, within / count));
    return {along, first + (within - along * count), group};
  }

  Exprs by_panel(const Expr& tile) {
    const Expr plane = grid_[0] * grid_[1], within = kernel_.grid.size() > 2 ? tile % plane : tile;
    const int rows = order_.panel / (order_.paired_axis == 1 ? kPairedBlocks : 1);
    if (rows < 2) return {within % grid_[0], within / grid_[0], tile / plane};
    const Swept swept = sweep(within, grid_[0], grid_[1], rows);
    return {swept.along, swept.line, tile / plane};
  }

  // The last section ends with its shortest tiles. In a persistent grid, sections run up and down
  // in turn, so that the length of consecutive tiles never jumps.
  Exprs by_length(const Expr& tile) {
    const int axis = order_.growing_axis, inner = axis == 0 ? 1 : 0, outer = 3 - axis - inner;
    const Expr lines = grid_[inner] * grid_[outer];
    const Swept swept = sweep(tile, grid_[axis], lines, order_.section);
    const Expr falls =
        order_.persistent ? eq(((lines - 1) / order_.section - swept.group) % 2, 0) : boolean(true);
    Exprs place(3);
    place[axis] = select(falls, grid_[axis] - 1 - swept.along, swept.along);
    place[inner] = swept.line % grid_[inner];
    place[outer] = swept.line / grid_[inner];
    return place;
  }

  const Stmt& stmt_;
  const Kernel& kernel_;
  const TileOrder& order_;
  Exprs grid_ = Exprs(3, int32(1));
  Stmts stmts_;
};

// Tiles are dealt out a round at a time: to and fro where their lengths differ, which evens them
// out.
Stmt loop_over_tiles(const Stmt& stmt, const TileOrder& order, const Expr& worker,
                     const Expr& workers, const Expr& tiles) {
  // Staging buffers, and the wait that ends their last use, stay outside the loop.
  Stmts body = statements(stmt.as<Kernel>()->body), before, after;
  while (body[0].as<Allocate>() && body[0].as<Allocate>()->self_ordered)
    before.push_back(body[0]), body.erase(body.begin());
  if (as_call(body.back(), Op::TmaStoreWaitRead)) after.push_back(body.back()), body.pop_back();
  const Var round("round", kInt32), tile("tile", kInt32);
  const auto place_in_round = [&](const Expr& number) {
    return order.growing_axis < 0 ? worker
                                  : select(eq(number % 2, 0), worker, workers - 1 - worker);
  };
  Expr rounds =
      tiles / workers + cast(kInt32, lt(place_in_round(tiles / workers), tiles % workers));
  // A single wave is short enough for the division to show.
  if (!as_int(tiles)) rounds = if_then_else(eq(tiles, workers), int32(1), rounds);
  const Stmt work = seq({stmt.with(Let{tile, round * workers + place_in_round(round)}),
                         perform(stmt.location(), Op::Assume, {le(0, tile)}),
                         TileLocator(stmt, order).locate(tile), seq(body)});
  return seq({seq(before), stmt.with(For{round, rounds, work, ForKind::Serial, order.stages}),
              seq(after)});
}

}  // namespace

Stmt apply_order(const Stmt& stmt, const TileOrder& order) {
  Kernel kernel = *stmt.as<Kernel>();
  Stmts checks;
  Expr wide = constant(kInt64, 1);
  for (const Expr& extent : kernel.grid) {
    wide = wide * maximum(extent, 0);
    if (as_int(wide) > kMostBlocks) return stmt;
    if (!as_int(wide))
      checks.push_back(stmt.with(
          Assert{le(wide, kMostBlocks), "the grid is too large: it has more than 2^31 blocks"}));
  }
  const int cluster = order.paired_axis < 0 ? 1 : kPairedBlocks;
  const Expr blocks = cast(kInt32, wide);
  const Var block("block", kInt32);
  kernel.body = order.persistent
                    ? loop_over_tiles(stmt, order, block / cluster, call(Op::GridSize) / cluster,
                                      blocks / cluster)
                    : seq({TileLocator(stmt, order).locate(block / cluster), kernel.body});
  kernel.block_vars = {block};
  kernel.grid = {blocks};
  kernel.options.persistent = order.persistent;
  kernel.options.cluster = cluster;
  return seq({seq(checks), stmt.with(kernel)});
}

}  // namespace tirc::passes
