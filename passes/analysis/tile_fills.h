// Statements that overwrite a whole tile, so that nothing of its old contents can be seen.
#pragma once

#include "passes/analysis/accesses.h"

namespace tirc::passes {

// Whether `stmt` is a plain copy that overwrites all of a storage of constant shape, and reads none
// of it.
bool fills_tile(const Stmt& stmt);

// The shared storage that `stmt` overwrites, and does nothing else; null if there is none. It may
// be
//
//   one copy                T.copy(A[i, k], tile)
//   a loop over pieces      for p in range(4): T.copy(Cache[Pages[p], :], tile[16 * p:16 * p + 16])
//   a gather                for i, j in T.Parallel(64, 128): tile[i, j] = A[Rows[i], j]
//   a choice of those       if k < 4: T.copy(A[i, k], tile) else: T.copy(B[i, k - 4], tile)
Storage filled_shared_tile(const Stmt& stmt);
// The shared storage of which a Parallel loop sets every element, from whatever it reads.
Storage overwritten_tile(const Parallel& loop);
// As filled_shared_tile, if all that it reads is in global memory, or is a table that picks the
// elements.
Storage loaded_shared_tile(const Stmt& stmt);

// Whether a fill computes its tile from another, and so is no mere load.
bool reads_shared_matrix(const Stmt& fill);

// The fragment that a loop sets to zero throughout; else null.
Storage cleared_fragment(const Stmt& stmt);

}  // namespace tirc::passes
