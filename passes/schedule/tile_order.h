// The order in which a one-dimensional grid goes through the author's blocks, here called tiles.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

inline constexpr int kPairedBlocks = 2;

struct TileOrder {
  // Sweeps this many rows of the grid together, column by column.
  int panel = 0;
  // Neighbours along this axis form a cluster, and count as one tile; -1 for none.
  int paired_axis = -1;
  // Tiles take longer the further they lie along this axis; -1 if all take as long.
  int growing_axis = -1;
  // Tiles of different lengths are sorted within sections of this many lines along that axis.
  int section = 0;
  // One block runs many tiles.
  bool persistent = false;
  // How deep its loop over them asks to be pipelined.
  int stages = 0;

  bool is_natural() const {
    return panel < 2 && paired_axis < 0 && growing_axis < 0 && !persistent;
  }
};

// `kernel` on a grid of one dimension, after the host's checks that this needs.
Stmt apply_order(const Stmt& kernel, const TileOrder& order);

}  // namespace tirc::passes
