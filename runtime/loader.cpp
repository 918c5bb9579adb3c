#include "runtime/loader.h"

#include <pthread.h>

#include <cstdlib>
#include <new>

#include "runtime/error.h"

namespace tirc::runtime {
namespace {

constinit std::atomic<Device*> installed_device = nullptr;

// Guards loading, and the two variables below.
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
LoadedEntry* last_loaded = nullptr;
bool unloads_at_exit = false;

// std::mutex would need the C++ library.
class Lock {
 public:
  Lock() { pthread_mutex_lock(&mutex); }
  ~Lock() { pthread_mutex_unlock(&mutex); }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
};

std::atomic_ref<void*> state_of(const tirc_entry& entry) { return std::atomic_ref(*entry.state); }

LoadedEntry* first_loaded(const tirc_entry& entry) {
  return static_cast<LoadedEntry*>(state_of(entry).load(std::memory_order_acquire));
}

LoadedEntry* find(const tirc_entry& entry, int ordinal) {
  LoadedEntry* loaded = first_loaded(entry);
  while (loaded != nullptr && loaded->ordinal != ordinal) loaded = loaded->on_other_gpu;
  return loaded;
}

void unload(Device& device, ModuleHandle module) {
  // An installed device may have been destroyed by now.
  if (installed_device.load() == nullptr) device.unload(module);
}

void unload_everything() {
  const Lock lock;
  while (LoadedEntry* loaded = last_loaded) {
    last_loaded = loaded->loaded_before;
    state_of(*loaded->entry).store(nullptr);
    unload(*loaded->device, loaded->module);
    std::free(loaded);
  }
}

// A LoadedEntry for `plan` with its kernels behind it, in one allocation; or null.
LoadedEntry* allocate_entry(const tirc_plan& plan) {
  void* memory = std::malloc(sizeof(LoadedEntry) + plan.kernel_count * sizeof(LoadedKernel));
  if (memory == nullptr) return nullptr;
  auto* loaded = new (memory) LoadedEntry{.plan = &plan};
  loaded->kernels = reinterpret_cast<LoadedKernel*>(loaded + 1);
  for (uint32_t i = 0; i < plan.kernel_count; ++i) new (loaded->kernels + i) LoadedKernel;
  return loaded;
}

Result find_kernels(Device& device, ModuleHandle module, LoadedEntry* loaded) {
  if (loaded == nullptr) return {TIRC_ERROR_OUT_OF_MEMORY, "the host is out of memory"};
  for (uint32_t i = 0; i < loaded->plan->kernel_count; ++i) {
    const Result result =
        device.find_kernel(module, loaded->plan->kernels[i], &loaded->kernels[i].handle);
    if (result.status != TIRC_OK) return result;
  }
  return {};
}

tirc_status load(const tirc_entry& entry, Device& device, int ordinal, LoadedEntry** result) {
  ModuleHandle module = nullptr;
  uint32_t plan = 0;
  TIRC_RETURN_IF_FAILED(report(entry, device.load(entry, &module, &plan)));
  LoadedEntry* loaded = allocate_entry(*entry.plans[plan]);
  if (const tirc_status status = report(entry, find_kernels(device, module, loaded))) {
    unload(device, module);
    std::free(loaded);
    return status;
  }
  loaded->entry = &entry;
  loaded->device = &device;
  loaded->ordinal = ordinal;
  loaded->module = module;
  loaded->multiprocessors = device.interface_version >= 2 ? device.multiprocessors() : 0;
  loaded->on_other_gpu = first_loaded(entry);
  loaded->loaded_before = last_loaded;
  last_loaded = loaded;
  state_of(entry).store(loaded, std::memory_order_release);
  // Registered after cudart has started, so that it runs before cudart ends; dlclose runs it too.
  if (!unloads_at_exit) unloads_at_exit = std::atexit(unload_everything) == 0;
  *result = loaded;
  return TIRC_OK;
}

uint64_t volume(const Dim3& dim) { return uint64_t{dim.x} * dim.y * dim.z; }

}  // namespace

Device& current_device() {
  Device* device = installed_device.load(std::memory_order_acquire);
  return device != nullptr ? *device : *static_cast<Device*>(tirc_default_device());
}

LoadedEntry* find_loaded(const tirc_entry& entry) {
  int ordinal = 0;
  if (first_loaded(entry) == nullptr ||
      current_device().current_ordinal(&ordinal).status != TIRC_OK)
    return nullptr;
  return find(entry, ordinal);
}

tirc_status find_or_load(const tirc_entry& entry, LoadedEntry** loaded) {
  Device& device = current_device();
  int ordinal = 0;
  TIRC_RETURN_IF_FAILED(report(entry, device.current_ordinal(&ordinal)));
  *loaded = find(entry, ordinal);
  if (*loaded != nullptr) return TIRC_OK;
  const Lock lock;
  *loaded = find(entry, ordinal);
  return *loaded != nullptr ? TIRC_OK : load(entry, device, ordinal, loaded);
}

Result allow_shared_memory(Device& device, LoadedKernel& kernel, uint32_t bytes) {
  if (bytes <= kernel.allowed_shared_bytes.load(std::memory_order_acquire)) return {};
  const Lock lock;  // Or a smaller request could overtake a larger one.
  if (bytes <= kernel.allowed_shared_bytes.load()) return {};
  const Result result = device.allow_shared_memory(kernel.handle, bytes);
  if (result.status == TIRC_OK) kernel.allowed_shared_bytes.store(bytes);
  return result;
}

Result resident_blocks(Device& device, LoadedKernel& kernel, const Launch& launch,
                       uint32_t* blocks) {
  // From the top: 24 bits of shared bytes, 11 of threads, 5 of cluster size, 24 of the answer.
  constexpr uint64_t kAnswer = (1 << 24) - 1;
  const uint64_t question = uint64_t{launch.shared_bytes} << 40 | volume(launch.block) << 29 |
                            volume(launch.cluster) << 24;
  const uint64_t known = kernel.residency.load(std::memory_order_relaxed);
  if ((known & ~kAnswer) == question) {
    *blocks = known & kAnswer;
    return {};
  }
  const Result result = device.resident_blocks(launch, blocks);
  if (result.status == TIRC_OK && *blocks <= kAnswer) kernel.residency.store(question | *blocks);
  return result;
}

}  // namespace tirc::runtime

int tirc_set_device(tirc_device* device) {
  using namespace tirc::runtime;
  if (device != nullptr && device->interface_version < kOldestDeviceInterfaceVersion) {
    return fail("tirc_set_device", TIRC_ERROR_ABI_MISMATCH,
                "the device must have interface version %u or later, but has %u",
                kOldestDeviceInterfaceVersion, device->interface_version);
  }
  unload_everything();
  installed_device.store(static_cast<Device*>(device));
  return TIRC_OK;
}
