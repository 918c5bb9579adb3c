// The windows of a convolution, fetched by TMA in its im2col mode.
//
// T.im2col is a gather whose guard says which output pixel and which tap each element belongs to:
//
//   for i, j in parallel(128, 64):
//       tile[i, j] = image[n, y, x, c + j] if in_window(inside, first + i, tap, 3, 1, 1, 1) else 0
//
// Given the first pixel's window and the tap's offset in it, TMA walks on through the rows and
// images by itself, and gives zeros for the padding.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

struct Im2colPlan {
  struct Box {
    Expr destination;  // An Address.
    Exprs coordinates;
  };

  std::string obstacle;  // Empty if the rest is valid.
  Stmt map;
  std::vector<Box> boxes;

  // `load` is the kind of TMA load. It fills this version of the tile.
  Stmt issue(Op load, const Expr& barrier, const Expr& version) const;
};

// Whether `stmt` is a Parallel loop that gathers windows.
bool gathers_windows(const Stmt& stmt);
// For such a loop that fills a whole tile.
Im2colPlan plan_im2col(const Stmt& gather, Site& site);
// Leaves the guards as plain conditions.
Stmt without_window_marks(const Stmt& stmt);

}  // namespace tirc::passes
