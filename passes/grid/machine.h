// The rates that the cost model knows of a GPU.
#pragma once

#include <array>

#include "ir/target.h"

namespace tirc::passes {

// Times are in nanoseconds, and rates are for one multiprocessor unless they say otherwise.
struct Machine {
  int64_t sms;
  double tensor_rate;   // Multiply-adds of 16-bit operands, by the architecture's best instruction.
  double mma_rate;      // The same, by mma.sync.
  double alu_rate;      // Operations on single elements.
  double fetch_rate;    // Bytes from L2 to shared memory.
  double fill_rate;     // Bytes of zeros, where a TMA box lies outside its tensor; 0 without TMA.
  double store_rate;    // Bytes of a finished tile.
  double partial_rate;  // Bytes of partial results from another block of the cluster.
  double l2_rate;       // Bytes that no other multiprocessor asks for, for the whole GPU.
  double dram_rate;     // Bytes, for the whole GPU.
  // In 132ths, the multiprocessors that clusters of one to eight blocks can fill.
  std::array<int, 8> cluster_reach;

  int64_t tensor_rows = 64;  // That the best instruction takes.

  int64_t sms_for_clusters_of(int blocks) const;
};

Machine machine_of(const Target& target);

}  // namespace tirc::passes
