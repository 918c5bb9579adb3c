// A wide access needs an aligned tensor. A caller expects that of the tiles and vectors that the
// source moves, but cannot foresee the accesses that the passes widen on their own. A kernel with
// those gets a variant without them, for the calls whose tensors do not suit.
#pragma once

#include <map>

#include "passes/analysis/accesses.h"

namespace tirc::passes {

using TensorAlignments = std::map<uint64_t, int>;  // In bytes, by storage.

// Of the tensor, for an access that `stmt` makes itself in a flattened kernel.
int needed_alignment(const Access& access, const Stmt& stmt);

// What the source's own tiles and vectors ask of the tensors. `module` is in tiles.
TensorAlignments find_asked_alignments(ir::Module module);

// Adds the variants to a split module, and lowers its parameters' alignments to what they need.
void add_unaligned_variants(ir::Module& module, const TensorAlignments& asked);

}  // namespace tirc::passes
