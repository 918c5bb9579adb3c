// How mma.sync spreads its 16x8 tile of sums over a warp. wgmma repeats the same tile.
//
//            columns 0 1   2 3   4 5   6 7
//   row 0    lane 0        1     2     3       slots 0 and 1
//   row 1    lane 4        5     6     7
//   ...
//   row 8    lane 0        1     2     3       slots 2 and 3
//
// A factor has the same lanes, with one register of k in place of each pair of columns.
#pragma once

#include <array>

#include "ir/layout.h"

namespace tirc::ir {

inline constexpr int kMmaRows = 16, kMmaColumns = 8, kMmaSumsPerLane = 4;

// Lowest first. Dimension 0 is the row.
using MmaDigits = std::array<Digit, 2>;
inline constexpr MmaDigits kMmaLane = {{{4, 1, 2}, {8, 0, 1}}};
inline constexpr MmaDigits kMmaSlot = {{{2, 1, 1}, {2, 0, 8}}};

}  // namespace tirc::ir
