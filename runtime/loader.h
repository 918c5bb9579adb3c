// The installed device, and what has been loaded on it.
#pragma once

#include <atomic>

#include "runtime/device.h"

namespace tirc::runtime {

struct LoadedKernel {
  KernelHandle handle = nullptr;
  std::atomic<uint32_t> allowed_shared_bytes = 0;
  // The last answer about resident blocks, packed with the launch that it was asked for.
  std::atomic<uint64_t> residency = 0;
};

// An entry on one GPU.
struct LoadedEntry {
  const tirc_entry* entry = nullptr;
  Device* device = nullptr;
  int ordinal = 0;
  uint32_t multiprocessors = 0;  // As Device::multiprocessors gives it.
  ModuleHandle module = nullptr;
  const tirc_plan* plan = nullptr;
  LoadedKernel* kernels = nullptr;  // One for each of the plan's.
  LoadedEntry* on_other_gpu = nullptr;
  LoadedEntry* loaded_before = nullptr;
};

Device& current_device();

// Null unless `entry` is loaded on this thread's GPU. Touches no device if it is loaded on none.
LoadedEntry* find_loaded(const tirc_entry& entry);

// Loads `entry` on this thread's GPU, unless it is there. Then it takes no lock.
tirc_status find_or_load(const tirc_entry& entry, LoadedEntry** loaded);

// Raises the kernel's allowance of dynamic shared memory to `bytes`, unless it has that much.
Result allow_shared_memory(Device& device, LoadedKernel& kernel, uint32_t bytes);

// Device::resident_blocks, remembered while the launch keeps its shape.
Result resident_blocks(Device& device, LoadedKernel& kernel, const Launch& launch,
                       uint32_t* blocks);

}  // namespace tirc::runtime
