// What a block moves, computes and holds, as a function of the sizes of its tiles.
#pragma once

#include <array>

#include "passes/grid/main_loop.h"
#include "passes/grid/tile_axes.h"

namespace tirc::passes {

// Along the rows, the columns and the depth of a GEMM.
using TileSizes = std::array<int64_t, 3>;

// A sum of terms, each of which grows with some of the three sizes.
class Volume {
 public:
  using Axes = std::array<bool, 3>;

  // `amount` is at the sizes `given`.
  void add(double amount, Axes axes, const TileSizes& given);
  double at(const TileSizes& sizes) const;

 private:
  std::array<double, 8> terms_ = {};  // By the set of axes, as bits.
};

struct Workload {
  // In each iteration of the main loop.
  Volume fetched_bytes;
  Volume multiply_adds;  // Weighted so that one of 16-bit operands counts 1.
  Volume operations;
  // Once for each tile.
  Volume stored_bytes;
  Volume epilogue_operations;
  Volume partial_bytes;  // Of the accumulators.

  Volume register_bytes;
  Volume stage_bytes;   // Of the shared tiles that the loop fills.
  Volume shared_bytes;  // Of the others.

  Expr tensor_bytes;  // Of all the tensors that it touches. An int64.
  bool is_pipelined = false;
  // The loop only has TMA fetch tiles and tensor cores multiply them, which works at any size.
  bool is_plain_gemm = false;
  bool loads_in_epilogue = false;
  bool turns_operand = false;  // Tensor cores cannot read one as it lies, so threads load it.
  // In bytes, the elements that lie next to each other in some operand tile along each axis; else
  // 0.
  TileSizes contiguous_bytes = {};
};

Workload measure_workload(const Stmt& kernel, const MainLoop& main, const GemmAxes& axes,
                          Site& site, const Target& target);

}  // namespace tirc::passes
