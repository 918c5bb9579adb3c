// Tensors of 4-bit elements, two to a byte.
#pragma once

#include "ir/arith/analyzer.h"
#include "ir/stmt.h"

namespace tirc::passes {

// Whether two elements of the view share a byte. A fragment of 4-bit elements gives each its own.
bool is_packed(const ir::View& view);
// The bytes of such a view.
ir::View packed_bytes(const ir::View& view);

// Where neighbouring iterations of a For or Parallel loop fill the two halves of a byte in memory,
// the loop over those pairs, which stores whole bytes. Otherwise null.
ir::Stmt pair_nibble_stores(const ir::Stmt& loop, ir::Analyzer& analyzer);

}  // namespace tirc::passes
