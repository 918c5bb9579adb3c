#include "simulator/simulator.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <list>
#include <mutex>
#include <utility>

#include "simulator/checks/reports.h"
#include "simulator/machine/grid.h"
#include "simulator/machine/tensor_map.h"

namespace tirc::simulator {
namespace {

using runtime::Result;

Result failure(tirc_status status, std::string text) {
  thread_local std::string message;
  message = std::move(text);
  return {status, message.c_str()};
}

// 90 for "sm_90a".
long version_of(const std::string& architecture) {
  return architecture.starts_with("sm_") ? std::strtol(architecture.c_str() + 3, nullptr, 10) : 0;
}

// How well code for `built` suits a GPU that is `wanted`; 0 if it does not run there.
long suitability(const std::string& built, const std::string& wanted) {
  const long version = version_of(built);
  if (built == wanted) return 2 * version + 1;
  const bool runs =
      built.ends_with('a') ? version == version_of(wanted) : version <= version_of(wanted);
  return runs ? 2 * version : 0;
}

struct LoadedModule {
  explicit LoadedModule(std::string_view ptx) : module(ptx) {}
  Module module;
  std::map<std::string, Kernel> kernels;
};

struct KnownRange {
  std::string name;
  uint64_t bytes = 0;
  std::vector<uint8_t> undefined;  // Empty if it began initialized.
};

bool overlap(uint64_t a, uint64_t a_bytes, uint64_t b, uint64_t b_bytes) {
  return a - b < b_bytes || b - a < a_bytes;
}

// What the driver asks of the parts that the compiler chooses; the runtime checks the caller's.
const char* broken_rule(const tirc_tensor_map& map) {
  if (map.rank < 1 || map.rank > TensorMap::kMaxRank) return "the rank must be 1 to 5";
  for (int64_t axis = 0; axis < map.rank; ++axis) {
    if (map.box[axis] < 1 || map.box[axis] > 256) return "each side of the box must be 1 to 256";
    if (map.element_strides[axis] < 1 || map.element_strides[axis] > 8) {
      return "each element stride must be 1 to 8";
    }
  }
  if (map.pixels != 0) {
    if (map.rank != 4) return "the simulator takes im2col maps of rank 4";
    if (map.pixels < 0 || map.pixels > 1024) return "an im2col box must have 1 to 1024 pixels";
    if (std::min(map.lower_corner, map.upper_corner) < -128 ||
        std::max(map.lower_corner, map.upper_corner) > 127) {
      return "the corners must be -128 to 127";
    }
    if (std::min(map.extents[1], map.extents[2]) + map.upper_corner <= map.lower_corner) {
      return "the corners must enclose a pixel";
    }
  }
  const int64_t row_bytes = map.box[0] * map.strides[0];
  if (row_bytes % 16 != 0) return "a row of the box must be a multiple of 16 bytes";
  if (map.swizzle != 0 && row_bytes > 16 << map.swizzle) {
    return "a row of the box must fit in the swizzle";
  }
  return nullptr;
}

// Two launches with the same tensors are taken to be of one call, with nothing to wait between.
void recall_uses(std::vector<Allocation>& tensors, const std::vector<Allocation>& previous) {
  const auto is_same = [](const Allocation& a, const Allocation& b) {
    return a.name == b.name && a.address == b.address && a.bytes == b.bytes;
  };
  const size_t common = std::ranges::mismatch(tensors, previous, is_same).in1 - tensors.begin();
  if (previous.empty() || common < std::min(tensors.size(), previous.size())) return;
  for (size_t i = 0; i < tensors.size(); ++i) {
    tensors[i].previous_use = i < common ? previous[i].use : Use::Untouched;
  }
}

class SimulatedDevice final : public Simulator {
 public:
  explicit SimulatedDevice(Options options) : options_(std::move(options)) {
    options_.multiprocessors = std::max(1U, options_.multiprocessors);
  }

  bool uses_host_memory() const override { return true; }

  Result current_ordinal(int* ordinal) override {
    *ordinal = 0;
    return {};
  }

  Result load(const tirc_entry& entry, runtime::ModuleHandle* module, uint32_t* plan) override {
    long best = 0;
    for (uint32_t i = 0; i < entry.plan_count; ++i) {
      const long score = suitability(entry.plans[i]->architecture, options_.architecture);
      if (score <= best || !entry.plans[i]->ptx) continue;
      best = score;
      *plan = i;
    }
    if (best > 0) return load_ptx(entry.plans[*plan]->ptx, module);
    return failure(TIRC_ERROR_NO_IMAGE,
                   fmt::format("'{}' has no code that runs on the simulated {}", entry.name,
                               options_.architecture));
  }

  Result load_ptx(std::string_view ptx, runtime::ModuleHandle* module) override {
    return guarded([&] { *module = &modules_.emplace_back(ptx); });
  }

  void unload(runtime::ModuleHandle module) override {
    const std::lock_guard lock(mutex_);
    modules_.remove_if([&](const LoadedModule& loaded) { return &loaded == module; });
  }

  Result find_kernel(runtime::ModuleHandle module, const char* symbol,
                     runtime::KernelHandle* kernel) override {
    auto& loaded = *static_cast<LoadedModule*>(module);
    return guarded([&] {
      if (!loaded.kernels.contains(symbol)) {
        loaded.kernels.emplace(symbol, build_kernel(loaded.module, symbol));
      }
      *kernel = &loaded.kernels.at(symbol);
    });
  }

  Result allow_shared_memory(runtime::KernelHandle /*kernel*/, uint32_t bytes) override {
    const long version = version_of(options_.architecture);
    const uint32_t kilobytes = version < 80                     ? 64
                               : version == 80 || version == 87 ? 163
                               : version < 90 || version >= 120 ? 99
                                                                : 227;
    if (bytes <= kilobytes * 1024) return {};
    return failure(TIRC_ERROR_LAUNCH_LIMIT,
                   fmt::format("a block needs {} bytes of shared memory, and {} has {}", bytes,
                               options_.architecture, kilobytes * 1024));
  }

  Result encode_tensor_map(const tirc_tensor_map& map, void* encoded) override {
    if (map.interleave != 0 || map.swizzle > 3 || map.data_type > 12) {
      return failure(TIRC_ERROR_DEVICE, "the simulator lacks this kind of tensor map");
    }
    if (const char* rule = broken_rule(map)) {
      return failure(TIRC_ERROR_DEVICE,
                     fmt::format("a GPU would refuse the tensor map of '{}': {}", map.name, rule));
    }
    TensorMap result{.data_type = static_cast<uint8_t>(map.data_type),
                     .rank = static_cast<uint8_t>(map.rank),
                     .swizzle_bytes = static_cast<uint8_t>(16 << map.swizzle),
                     .fills_with_nan = map.oob_fill != 0,
                     .address = reinterpret_cast<uint64_t>(map.address),
                     .pixels = static_cast<uint16_t>(map.pixels),
                     .lower_corner = static_cast<int8_t>(map.lower_corner),
                     .upper_corner = static_cast<int8_t>(map.upper_corner)};
    std::copy_n(map.extents, map.rank, result.extents);
    std::copy_n(map.strides, map.rank, result.strides);
    std::copy_n(map.box, map.rank, result.box);
    std::copy_n(map.element_strides, map.rank, result.element_strides);
    std::memset(encoded, 0, TIRC_TENSOR_MAP_BYTES);
    std::memcpy(encoded, &result, sizeof result);
    return {};
  }

  Result resident_blocks(const runtime::Launch& launch, uint32_t* blocks) override {
    const uint32_t cluster = launch.cluster.x * launch.cluster.y * launch.cluster.z;
    // A cooperative grid is resident whatever its size, so it is not held to the few processors.
    const uint32_t room = launch.cooperative ? kCooperativeBlocks : options_.multiprocessors;
    *blocks = std::max(1U, room / cluster) * cluster;
    return {};
  }

  Result launch(const runtime::Launch& launch) override {
    const Kernel& kernel = *static_cast<const Kernel*>(launch.kernel);
    if (launch.argument_count != kernel.parameters.size()) {
      return failure(TIRC_ERROR_DEVICE,
                     fmt::format("'{}' takes {} arguments, not {}", kernel.name,
                                 kernel.parameters.size(), launch.argument_count));
    }
    if (volume({launch.block.x, launch.block.y, launch.block.z}) > kernel.syntax->max_threads) {
      return failure(TIRC_ERROR_LAUNCH_LIMIT, fmt::format("'{}' allows at most {} threads",
                                                          kernel.name, kernel.syntax->max_threads));
    }
    return guarded([&] {
      std::vector<Allocation> tensors = allocations_for(launch);
      const size_t count = tensors.size();
      recall_uses(tensors, std::exchange(previous_tensors_, {}));
      Grid grid(kernel, launch, options_, std::move(tensors), reports_);
      grid.run();
      previous_tensors_.assign(grid.allocations.begin(), grid.allocations.begin() + count);
    });
  }

  Result allocate(size_t bytes, void* /*stream*/, void** address) override {
    const size_t padded = round_up(bytes + 1, TIRC_TEMPORARY_ALIGNMENT);
    *address = std::aligned_alloc(TIRC_TEMPORARY_ALIGNMENT, padded);
    if (!*address) return failure(TIRC_ERROR_OUT_OF_MEMORY, "the host is out of memory");
    std::memset(*address, kPoison, padded);
    return guarded([&] { remember("temporary", *address, bytes, false); });
  }

  Result deallocate(void* address, void* /*stream*/) override {
    remove_allocation(address);
    std::free(address);
    return {};
  }

  void add_allocation(std::string name, void* address, size_t bytes, bool initialized) override {
    const std::lock_guard lock(mutex_);
    remember(std::move(name), address, bytes, initialized);
  }

  void remove_allocation(void* address) override {
    const std::lock_guard lock(mutex_);
    known_.erase(reinterpret_cast<uint64_t>(address));
  }

  std::vector<Report> reports() const override {
    const std::lock_guard lock(mutex_);
    return reports_;
  }

 private:
  static constexpr uint32_t kCooperativeBlocks = 1056;

  // Runs `work` under the lock, and turns what it throws into a result.
  Result guarded(const std::function<void()>& work) {
    const std::lock_guard lock(mutex_);
    try {
      work();
      return {};
    } catch (const LaunchStopped&) {
      return failure(TIRC_ERROR_DEVICE, reports_.back().text);
    } catch (const std::bad_alloc&) {
      return failure(TIRC_ERROR_OUT_OF_MEMORY, "the host is out of memory");
    } catch (const std::exception& error) {
      reports_.push_back({Fault::Unsupported, true,
                          fmt::format("error: the simulator cannot run this: {}", error.what())});
      return failure(TIRC_ERROR_DEVICE, reports_.back().text);
    }
  }

  void remember(std::string name, void* address, size_t bytes, bool initialized) {
    const auto start = reinterpret_cast<uint64_t>(address);
    std::erase_if(known_, [&](const auto& known) {
      return overlap(known.first, known.second.bytes, start, bytes);
    });
    known_[start] = {std::move(name), bytes, std::vector<uint8_t>(initialized ? 0 : bytes, 0xff)};
  }

  // The launch's own regions, which are the tighter bounds, and the known ranges apart from them.
  std::vector<Allocation> allocations_for(const runtime::Launch& launch) {
    std::vector<Allocation> regions;
    for (size_t i = 0; i < launch.region_count; ++i) {
      const runtime::Region& region = launch.regions[i];
      if (region.bytes == runtime::kUnknownBytes || !region.address) continue;
      regions.push_back({region.name, reinterpret_cast<uint64_t>(region.address), region.bytes,
                         nullptr, region.written || region.temporary});
    }
    for (Allocation& region : regions) {
      for (const Allocation& other : regions) {
        region.written |=
            other.written && overlap(region.address, region.bytes, other.address, other.bytes);
      }
    }
    std::vector<Allocation> others;
    for (auto& [start, known] : known_) {
      const Allocation whole{known.name, start, known.bytes,
                             known.undefined.empty() ? nullptr : known.undefined.data()};
      bool is_covered = false;
      for (Allocation& region : regions) {
        if (!whole.holds(region.address, 1)) continue;
        is_covered = true;
        region.bytes = std::min(region.bytes, whole.bytes - (region.address - start));
        if (whole.undefined) region.undefined = whole.undefined + (region.address - start);
      }
      if (!is_covered) others.push_back(whole);
    }
    regions.insert(regions.end(), others.begin(), others.end());
    for (Allocation& region : regions) region.is_callers = true;
    return regions;
  }

  Options options_;
  mutable std::mutex mutex_;
  std::list<LoadedModule> modules_;
  std::map<uint64_t, KnownRange> known_;      // By address.
  std::vector<Allocation> previous_tensors_;  // Of the last launch, with what it did to each.
  std::vector<Report> reports_;
};

}  // namespace

std::unique_ptr<Simulator> Simulator::create(Options options) {
  return std::make_unique<SimulatedDevice>(std::move(options));
}

}  // namespace tirc::simulator
