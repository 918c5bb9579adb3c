// The axes along which a block's tiles can be cut to another size without the program noticing.
//
// An axis is a set of tile dimensions and parallel-loop variables that stand for each other. Here
// the rows of `b`, the columns of `c`, and `j` are one:
//
//   with Kernel(ceildiv(N, 256)) as bx:                with Kernel(ceildiv(N, 96)) as bx:
//       for k in ...:                                      for k in ...:
//           copy(B[bx * 256, k], b[256, 64])      ->           copy(B[bx * 96, k], b[96, 64])
//           gemm(a, b, c[128, 256])                            gemm(a, b, c[128, 96])
//       for i, j in Parallel(128, 256):                    for i, j in Parallel(128, 96):
//           C[i, bx * 256 + j] = c[i, j]                       C[i, bx * 96 + j] = c[i, j]
//
// If no value moves along the axis, and every write to a tensor has a place on it, then each of its
// positions is a program of its own. A block can be cut into several, each of which repeats the
// work that lies on no position. If, as above, `bx` and `j` occur only as `bx * 256 + j`, the
// author's size means nothing at all and the axis is *free*: any size will do.
#pragma once

#include <array>
#include <map>

#include "passes/analysis/accesses.h"

namespace tirc::passes {

// A dimension of a tile, by its storage's id, or a loop variable's id with dimension 0.
using TileDim = std::pair<uint64_t, int>;

struct TileAxis {
  std::set<TileDim> dims;
  int64_t size = 1;
  Var counter;  // Numbers the tiles: a block's variable, or a loop's. May be new to the kernel.
  Expr count;   // The counter's extent.
  bool is_free = false;
  // No position from here on has any effect, and the tiles cover all before it. May be null.
  Expr length;
  // The last tile may end at `length` and overlap the one before, whose values it stores again.
  bool may_step_back = false;
  bool stays_whole = false;  // One tile must cover it, or the tiles keep their size.

  bool has(const Storage& tile, int dim) const { return dims.contains({tile->id, dim}); }
  bool has(const Var& var) const { return dims.contains({var.id(), 0}); }
  // Whether a tile, or a parallel loop, extends along it.
  bool crosses(const Storage& tile) const;
  bool crosses(const Parallel& loop) const;

  bool allows(int64_t new_size) const;
  // `extent` is the counter's, which another axis may already have multiplied.
  Expr count_with(int64_t new_size, const Expr& extent) const;
};

// The axes of a GEMM. One that cannot be resized has no counter, and a reason.
struct GemmAxes {
  TileAxis rows, columns, depth;
  std::vector<std::string> obstacles;
};

// 0 for the rows and 1 for the columns. An axis that only borrows a counter comes last.
std::array<size_t, 2> resizing_order(const GemmAxes& axes);

// `gemm` stands in `loop`, which stands in `kernel`.
GemmAxes find_gemm_axes(const Stmt& kernel, const Stmt& loop, const Gemm& gemm, Site& site);

// The axis of the first dimension of `tile`. It has no counter if it cannot be resized.
TileAxis find_row_axis(const Stmt& kernel, const Storage& tile, Site& site);

// Why the kernel's blocks may not be repeated, or its threads renumbered; empty if they may.
std::string regrouping_obstacle(const Stmt& kernel, const Function& function);

}  // namespace tirc::passes
