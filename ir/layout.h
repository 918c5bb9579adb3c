// One algebra for where a tile's elements live, in registers or in memory.
//
// A layout maps (thread, slot) to an element. A slot is a register of a fragment, an iteration of
// one thread in a parallel loop, or an address in shared memory, where there are no threads. Thread
// and slot are each written as mixed-radix digits, least significant first, and every digit steps
// along one dimension of the tile. The 16x8 accumulator of mma.sync is
//
//   thread: {4, dim 1, stride 2} {8, dim 0, stride 1}
//   slot:   {2, dim 1, stride 1} {2, dim 0, stride 8}
//
// so thread 6 = (2, 1) holds in slot 3 = (1, 1) the element of row 1 + 8 and column 2 * 2 + 1.
// A thread digit that steps along no dimension replicates: its threads hold the same elements.
// The digits of a dimension, sorted by stride, count without gaps. They may count past its extent;
// those positions are padding and hold nothing.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/expr.h"

namespace tirc::ir {

using Shape = std::vector<int64_t>;

int64_t element_count(const Shape& shape);

struct Digit {
  static constexpr int kReplica = -1;

  int64_t extent = 1;
  int dim = kReplica;
  int64_t stride = 0;

  bool operator==(const Digit&) const = default;
};
using Digits = std::vector<Digit>;

// XORs `bits` bits of a slot, from bit `base` up, with those `shift` bits above them.
struct Swizzle {
  int bits = 0;
  int base = 0;
  int shift = 0;

  bool operator==(const Swizzle&) const = default;
};

struct Layout {
  Shape shape;
  Digits thread;
  Digits slot;
  Swizzle swizzle;

  // Compares spellings; those of `canonical` layouts are equal when the maps are.
  bool operator==(const Layout&) const = default;

  int64_t threads() const;
  int64_t slots() const;
  bool is_well_formed() const;
  bool is_replicated() const;
  // How far the digits of `dim` count.
  int64_t padded_extent(int dim) const;
  bool is_padded() const;

  // The element at a position. Padding gives coordinates outside the shape.
  Shape coordinates(int64_t thread_index, int64_t slot_index) const;
  Exprs coordinates(const Expr& thread_index, const Expr& slot_index) const;
  // The slot of an element, in the threads that hold it.
  int64_t slot_of(const Shape& element) const;
  Expr slot_of(const Exprs& element) const;
  // True in exactly one of the threads that hold the same elements.
  Expr is_first_replica(const Expr& thread_index) const;
  // Aligned runs of this many elements along `dim` lie in consecutive slots.
  int64_t contiguous_run(int dim) const;
};

// Drops digits of extent 1 and merges neighbours that count on from each other.
Layout canonical(Layout layout);
// The layout of a reduction along `dim`: threads that differed only there now replicate.
Layout without_dim(const Layout& layout, int dim);

Layout row_major_layout(const Shape& shape);
// Every thread holds the whole tile.
Layout replicated_layout(const Shape& shape, int64_t threads);
// The shared-memory layout that TMA writes and that wgmma and ldmatrix read without bank conflicts:
// the last dimension is cut into columns `row_bytes` wide (32, 64 or 128), each stored whole with
// its 16-byte pieces swizzled by the row. Rows are padded to a multiple of 8.
Layout swizzled_layout(const Shape& shape, Type type, int row_bytes);
// The widest `row_bytes` that divides the last dimension, or 0.
int widest_swizzle(const Shape& shape, Type type);

}  // namespace tirc::ir
