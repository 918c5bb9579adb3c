// Shares the loops of a grid's last, ragged wave among more blocks (stream-K), and adds up shares
// through the call's workspace where no cluster can hold them.
//
// 176 tiles on 132 multiprocessors take two waves. Cut into a kernel of 132 whole tiles and one of
// 44 tiles in three shares each, they take one and a third.
#pragma once

#include "passes/grid/main_loop.h"

namespace tirc::passes {

// The blocks from `first` on along `axis`. Those before them fill whole waves, or nearly.
struct LastWave {
  size_t axis;
  int64_t first;

  // The grids of the whole waves and of the rest.
  std::pair<Exprs, Exprs> cut(const Exprs& grid) const;
  std::pair<Stmt, Stmt> cut(const Stmt& kernel) const;
};

// Null if the grid is dynamic, or has a single wave or no ragged one.
std::optional<LastWave> find_last_wave(const Exprs& grid, int64_t sms);

// Whether the shares of the grid's blocks make at most two waves, which bounds the workspace.
Expr fits_workspace(const Exprs& grid, int splits, const Target& target);

// A temporary and two kernels, which together do what `kernel` does. It must have a main loop that
// may be split, and a grid that is constant or fits the workspace.
Stmt split_through_workspace(const Stmt& kernel, int splits, Site& site, const Target& target);

}  // namespace tirc::passes
