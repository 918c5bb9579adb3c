// A device that runs nothing and remembers what it was asked.
#pragma once

#include <atomic>
#include <cstring>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/device.h"

namespace tirc::runtime {

class MockDevice final : public Device {
 public:
  struct Recorded : Launch {
    std::string symbol;
    std::vector<uint64_t> words;  // The first 8 bytes of each argument.
    std::vector<Region> memory;
  };

  bool uses_host_memory() const override { return host_memory; }

  Result current_ordinal(int* result) override {
    ++queries;
    *result = ordinal;
    return {};
  }

  Result load(const tirc_entry& entry, ModuleHandle* module, uint32_t* result) override {
    ++loads;
    if (plan >= entry.plan_count) return {TIRC_ERROR_NO_IMAGE, "no image"};
    fatbin.assign(static_cast<const char*>(entry.fatbin), entry.fatbin_bytes);
    ptx = entry.plans[plan]->ptx;
    *module = this;
    *result = plan;
    return {};
  }

  Result find_kernel(ModuleHandle /*module*/, const char* symbol, KernelHandle* kernel) override {
    *kernel = const_cast<char*>(symbol);
    return {};
  }

  Result allow_shared_memory(KernelHandle /*kernel*/, uint32_t bytes) override {
    allowances.push_back(bytes);
    return {};
  }

  // The encoding is the map's number, from 1.
  Result encode_tensor_map(const tirc_tensor_map& map, void* encoded) override {
    if (reinterpret_cast<uintptr_t>(encoded) % TIRC_TENSOR_MAP_ALIGNMENT != 0) {
      return {TIRC_ERROR_DEVICE, "a misaligned tensor map"};
    }
    maps.push_back(map);
    *static_cast<uint64_t*>(encoded) = maps.size();
    return {};
  }

  Result resident_blocks(const Launch& /*launch*/, uint32_t* blocks) override {
    ++occupancy_queries;
    *blocks = resident;
    return {};
  }

  Result launch(const Launch& launch) override {
    if (!records) return launch_result;
    Recorded recorded{launch, static_cast<const char*>(launch.kernel)};
    for (size_t i = 0; i < launch.argument_count; ++i) {
      std::memcpy(&recorded.words.emplace_back(), launch.arguments[i], sizeof(uint64_t));
    }
    recorded.memory.assign(launch.regions, launch.regions + launch.region_count);
    const std::lock_guard lock(mutex_);
    launches.push_back(std::move(recorded));
    return launch_result;
  }

  Result allocate(size_t bytes, void* /*stream*/, void** address) override {
    if (records) allocations.push_back(bytes);
    *address = pool;
    return {};
  }

  Result deallocate(void* address, void* /*stream*/) override {
    frees += address == pool;
    return {};
  }

  uint32_t multiprocessors() override { return sms; }

  // How it behaves.
  bool host_memory = true;
  bool records = true;
  int ordinal = 0;
  uint32_t plan = 0;
  uint32_t resident = 132;
  uint32_t sms = 132;
  Result launch_result;
  alignas(TIRC_TEMPORARY_ALIGNMENT) char pool[1] = {};

  // What it has seen.
  std::atomic<int> queries = 0;
  int loads = 0;
  std::atomic<int> occupancy_queries = 0;
  std::atomic<int> frees = 0;
  std::string fatbin;
  std::string ptx;
  std::vector<uint32_t> allowances;
  std::vector<size_t> allocations;
  std::vector<tirc_tensor_map> maps;
  std::vector<Recorded> launches;

 private:
  std::mutex mutex_;
};

}  // namespace tirc::runtime
