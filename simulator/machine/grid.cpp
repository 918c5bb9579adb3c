#include "simulator/machine/grid.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "simulator/checks/reports.h"

namespace tirc::simulator {
namespace {

// Blocks that wait for others to start get room for as many as a large GPU holds.
constexpr uint64_t kMostResidentBlocks = 264;
constexpr size_t kBarrierWorkspaceBytes = 8;

Extents extents_of(const runtime::Dim3& dim) { return {dim.x, dim.y, dim.z}; }

Extents cluster_size_of(const Kernel& kernel, const runtime::Launch& launch) {
  const std::vector<uint32_t>& required = kernel.syntax->required_cluster;
  return required.empty() ? extents_of(launch.cluster)
                          : Extents{required[0], required[1], required[2]};
}

}  // namespace

Grid::Grid(const Kernel& kernel, const runtime::Launch& launch, const Options& options,
           std::vector<Allocation> allocations, std::vector<Report>& reports)
    : kernel(kernel),
      options(options),
      grid_size(extents_of(launch.grid)),
      block_size(extents_of(launch.block)),
      cluster_size(cluster_size_of(kernel, launch)),
      warps_per_block(round_up(volume(block_size), kWarpSize) / kWarpSize),
      dynamic_shared_bytes(launch.shared_bytes),
      starts_early(launch.dependent),
      parameters(kernel.parameter_bytes),
      barrier_workspace(kBarrierWorkspaceBytes),
      allocations(std::move(allocations)),
      trusts_unknown_memory(options.trust_unknown_memory),
      reports(reports),
      random_state_(options.seed) {
  for (int axis = 0; axis < 3; ++axis) {
    if (cluster_size[axis] == 0 || grid_size[axis] % cluster_size[axis] != 0) {
      throw PtxError("the grid is not a whole number of clusters");
    }
  }
  capacity_ = launch.cooperative
                  ? volume(cluster_counts())
                  : std::max<uint64_t>(1, options.multiprocessors / volume(cluster_size));
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    const auto& [name, offset, bytes] = kernel.parameters[i];
    std::memcpy(parameters.data() + offset, launch.arguments[i], bytes);
    this->allocations.push_back({name, parameters.address() + offset, bytes, nullptr, false});
  }
  if (launch.cooperative) {
    this->allocations.push_back(
        {"grid barrier", barrier_workspace.address(), kBarrierWorkspaceBytes});
  }
  for (const auto& [name, variable] : kernel.module->variables) {
    this->allocations.push_back(
        {name, kernel.module->memory.address() + variable.offset, variable.bytes});
  }
  for (size_t i = 0; i < launch.region_count; ++i) {
    trusts_unknown_memory |= launch.regions[i].bytes == runtime::kUnknownBytes;
  }
  for (const Segment& parameter : kernel.parameters) {
    parameter_tensors.push_back(find_tensor(parameter));
  }
}

// Arguments may overlap, so the name must agree as well as the address.
Allocation* Grid::find_tensor(const Segment& parameter) {
  uint64_t address = 0;
  if (parameter.bytes != sizeof address || trusts_unknown_memory) return nullptr;
  std::memcpy(&address, parameters.data() + parameter.offset, sizeof address);
  const auto found = std::ranges::find_if(allocations, [&](const Allocation& allocation) {
    return allocation.address == address && allocation.name == parameter.name;
  });
  return found == allocations.end() ? nullptr : &*found;
}

void Grid::run() {
  const uint64_t total = volume(cluster_counts());
  while (started_ < total || !resident.empty()) {
    while (started_ < total && resident.size() < capacity_) {
      resident.push_back(std::make_unique<Cluster>(*this, started_++));
    }
    const uint64_t progress_before = progress;
    bool advanced = false;
    for (const auto& cluster : resident) {
      advanced |= cluster->run_round();
      if (cluster->executed > options.instruction_limit && !cluster->is_finished()) {
        fail_deadlock(*this, fmt::format("a loop has not ended after {} instructions",
                                         options.instruction_limit));
      }
    }
    retire_finished();
    if (advanced || progress != progress_before) continue;
    const bool waits_on_memory =
        std::any_of(resident.begin(), resident.end(), [](const auto& cluster) {
          return std::any_of(cluster->warps.begin(), cluster->warps.end(), [](const auto& warp) {
            return warp->is_polling() && !warp->last_poll.mbarrier;
          });
        });
    const uint64_t most = kMostResidentBlocks / volume(cluster_size);
    if (!waits_on_memory || started_ == total || capacity_ >= most) {
      fail_deadlock(*this, "every thread that is left waits for another");
    }
    capacity_ = std::min(2 * capacity_, most);
  }
  // Last, since a fault that a thread did meet tells the author more.
  if (kernel.unwritten_read) fail_unwritten(*this, *kernel.unwritten_read);
}

std::optional<uint32_t> Grid::take_unstarted_cluster() {
  if (started_ == volume(cluster_counts())) return std::nullopt;
  return started_++;
}

void Grid::retire_finished() {
  for (const auto& cluster : resident) {
    if (!cluster->is_finished()) continue;
    for (const auto& warp : cluster->warps) spare_registers_.push_back(std::move(warp->registers));
  }
  std::erase_if(resident, [](const auto& cluster) { return cluster->is_finished(); });
}

Registers Grid::take_registers() {
  if (spare_registers_.empty()) return Registers(kernel.register_count);
  Registers registers = std::move(spare_registers_.back());
  spare_registers_.pop_back();
  registers.recycle();
  return registers;
}

Extents Grid::cluster_counts() const {
  return {grid_size[0] / cluster_size[0], grid_size[1] / cluster_size[1],
          grid_size[2] / cluster_size[2]};
}

Extents Grid::block_index(uint32_t cluster, uint32_t rank) const {
  Extents index = unflatten(cluster, cluster_counts());
  const Extents within = unflatten(rank, cluster_size);
  for (int axis = 0; axis < 3; ++axis)
    index[axis] = index[axis] * cluster_size[axis] + within[axis];
  return index;
}

// SplitMix64, which gives the same schedule with every standard library.
uint64_t Grid::random() {
  uint64_t bits = random_state_ += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

History* Grid::global_history(uint64_t address) {
  constexpr uint64_t kChunks = std::tuple_size_v<HistoryPage>;
  const uint64_t chunk = address / kChunkBytes;
  auto page = history_pages_.find(chunk / kChunks);
  if (page == history_pages_.end()) {
    if (history_pages_.size() == kWatchedBytes / (kChunks * kChunkBytes)) return nullptr;
    page = history_pages_.emplace(chunk / kChunks, std::make_unique<HistoryPage>()).first;
  }
  return &(*page->second)[chunk % kChunks];
}

bool Grid::is_ordered(uint32_t earlier_cluster, Time time, const Cluster& later) const {
  const auto release = last_global_release.find(earlier_cluster);
  return release != last_global_release.end() && release->second >= time &&
         later.last_global_acquire >= time;
}

}  // namespace tirc::simulator
