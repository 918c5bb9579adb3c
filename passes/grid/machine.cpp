#include "passes/grid/machine.h"

#include <algorithm>

namespace tirc::passes {
namespace {

// A cluster lies within one GPC, and an H100's have 10 to 18 multiprocessors. These are the answers
// of cudaOccupancyMaxActiveClusters on one, the last lowered from 120, as cards differ.
constexpr std::array kClusterReach = {132, 132, 117, 120, 110, 102, 105, 112};

// The H100's rates are fitted to timings of GEMMs in many tilings, and bench/tilings.py checks the
// choices that they give. The others are estimates for the A100, B200 and RTX 4090, never measured.
constexpr Machine kHopper = {0, 4350, 2500, 150, 120, 50, 31, 14, 7800, 3060, kClusterReach};
constexpr Machine kAmpere = {0, 1550, 1550, 60, 45, 0, 16, 0, 4000, 1850, kClusterReach};
constexpr Machine kBlackwell = {0, 8700, 2500, 150, 140, 50, 45, 14, 12000, 7300, kClusterReach};
constexpr Machine kConsumer = {0, 750, 750, 190, 45, 0, 10, 14, 4000, 920, kClusterReach};

}  // namespace

int64_t Machine::sms_for_clusters_of(int blocks) const {
  return std::max<int64_t>(sms * cluster_reach[blocks - 1] / cluster_reach[0] / blocks, 1) * blocks;
}

Machine machine_of(const Target& target) {
  Machine machine = target.capability == 80        ? kAmpere
                    : target.capability == 90      ? kHopper
                    : target.capability / 10 == 10 ? kBlackwell
                                                   : kConsumer;
  machine.sms = target.limits.num_sms;
  if (target.has(Feature::TensorMemory)) machine.tensor_rows = 128;
  if (!target.has(Feature::Wgmma) && !target.has(Feature::TensorMemory))
    machine.tensor_rate = machine.mma_rate;
  return machine;
}

}  // namespace tirc::passes
