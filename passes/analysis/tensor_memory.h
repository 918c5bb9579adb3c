// Where a tile lies in tensor memory, which has 128 lanes of 512 four-byte columns.
//
// Row r of a tile is in lane r % 128. Each further band of 128 rows, and each further matrix of a
// stack, takes the next columns. Narrow elements are packed along a row.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

inline constexpr int kTensorLanes = 128;
inline constexpr int kTensorColumnBytes = 4;

// Throws unless the storage has a shape that tensor memory can hold.
int64_t tensor_columns(const StorageFields& storage);
// Throws at `location` unless the region is whole bands of whole columns of one matrix.
void check_tensor_region(const Region& region, const Location& location, Analyzer& analyzer);
// Of an element in lane 0, once the storage has been placed.
Expr tensor_address(const View& view, const Exprs& element, const Site& site);

// The columns that one tcgen05 instruction covers. N is a multiple of 16.
int64_t tcgen05_columns(const Gemm& gemm);
bool has_tcgen05_instruction(Type a, Type b, Type c, const Target& target);

}  // namespace tirc::passes
