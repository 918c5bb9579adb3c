// Predicts how long a kernel takes with given tiles.
//
// An iteration of the main loop takes as long as its busiest unit: the tensor cores with the
// arithmetic between them, or the fetches. A multiprocessor runs its blocks' iterations one after
// another, so the grid takes that times the iterations times the waves, unless DRAM is slower yet,
// or too few blocks are resident to hide the latency. Units never overlap perfectly, so a part of
// the smaller time is added to the larger.
//
// A prediction is an integer expression of the kernel's dynamic sizes. The host evaluates the same
// expressions to pick among the tilings that were built.
#pragma once

#include "passes/grid/machine.h"
#include "passes/grid/workload.h"

namespace tirc::passes {

struct Tiling {
  TileSizes sizes;
  int threads = 0;
  int splits = 1;            // Blocks that share a tile's main loop.
  bool is_one_wave = false;  // It runs only where each block has a multiprocessor to itself.
  // Its rows are no multiple of wgmma's 64, so orient-gemms will swap the operands.
  bool swaps = false;
  bool uses_workspace = false;    // The shares meet there, and not in a cluster.
  bool splits_last_wave = false;  // The waves before it keep whole loops (stream_k.h).

  // The accumulator, as the tensor cores see it.
  int64_t mma_rows() const { return sizes[swaps ? 1 : 0]; }
  int64_t mma_columns() const { return sizes[swaps ? 0 : 1]; }

  // The order in which a cluster adds more than two shares depends on the place in the tile, so
  // tiles that overlap would store different roundings of one sum.
  bool may_overlap() const { return splits <= 2 || uses_workspace; }
  bool operator==(const Tiling&) const = default;
};

class CostModel {
 public:
  // `trips` is the main loop's extent, as the host knows it.
  CostModel(const Kernel& kernel, const Expr& trips, const GemmAxes& axes, const Workload& work,
            const Target& target);

  // In picoseconds, an int64. Very large where the grid would be over its limit.
  Expr time(const Tiling& tiling) const;
  // The unit that an iteration waits for.
  std::string_view bottleneck(const Tiling& tiling) const;

 private:
  double compute_ns(const Tiling& tiling) const;
  double fetch_ns(const Tiling& tiling) const;
  Expr shared_fetch_time(const Tiling& tiling) const;
  Expr step_time(const Tiling& tiling) const;
  Exprs grid(const Tiling& tiling) const;
  Expr has_room(const Tiling& tiling, const Exprs& extents) const;
  Expr launch_time(const Tiling& tiling, const Exprs& extents, const Expr& step,
                   const Expr& tensor_bytes) const;
  Expr finishing_time(const Tiling& tiling, const Expr& blocks) const;

  const Kernel& kernel_;
  const Expr trips_;
  const GemmAxes& axes_;
  const Workload& work_;
  const Target& target_;
  const Machine machine_;
};

}  // namespace tirc::passes
