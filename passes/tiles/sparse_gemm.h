// The metadata of a Gemm whose A is 2:4 sparse.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// Appends to `stmts` what fills a fragment of uint16 with the metadata, a row for each of A's,
// which is how mma.sp takes it. Returns the Gemm with that fragment.
Gemm with_packed_metadata(Gemm gemm, Stmts& stmts, const Location& location);

// Appends to `stmts` what spreads A among zeros in a shared tile. Returns the dense Gemm.
Gemm with_dense_operand(Gemm gemm, Stmts& stmts, const Location& location);

}  // namespace tirc::passes
