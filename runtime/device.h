// What the runtime needs of whatever runs kernels. The GPU and the simulator both implement it.
//
// Install one with tirc_set_device(&device), or with NAME_set_device(&device) of a `shared`
// library. This header needs no library: an implementation need not link the runtime.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tirc/abi.h"

// The part of a device that a runtime of any version can read.
struct tirc_device {  // NOLINT(readability-identifier-naming): the C interface names it.
  uint32_t interface_version;
};

namespace tirc::runtime {

// A later version only adds functions, at the end.
inline constexpr uint32_t kDeviceInterfaceVersion = 2;
inline constexpr uint32_t kOldestDeviceInterfaceVersion = 1;

struct [[nodiscard]] Result {
  tirc_status status = TIRC_OK;
  const char* message = "";  // Stays valid until this thread next calls the device.
};

// Handles whose meaning is the device's own.
using ModuleHandle = void*;
using KernelHandle = void*;

struct Dim3 {
  uint32_t x = 1;
  uint32_t y = 1;
  uint32_t z = 1;
};

// Global memory that a call may touch: a tensor argument or a temporary.
struct Region {
  const char* name = "";
  void* address = nullptr;
  size_t bytes = 0;  // kUnknownBytes for a bare address.
  bool written = false;
  bool temporary = false;  // Holds nothing when the call begins.
};

inline constexpr size_t kUnknownBytes = SIZE_MAX;

// Already checked against the limits that all GPUs share; the grid is never empty.
struct Launch {
  KernelHandle kernel = nullptr;
  Dim3 grid;  // In blocks; a multiple of `cluster`.
  Dim3 block;
  Dim3 cluster;
  uint32_t shared_bytes = 0;  // Dynamic shared memory.
  bool cooperative = false;
  bool dependent = false;      // Programmatic dependent launch.
  void** arguments = nullptr;  // The address of each parameter's value, as for cudaLaunchKernel.
  size_t argument_count = 0;
  void* stream = nullptr;
  // Given only to a device that uses host memory, so that it can check and name accesses.
  const Region* regions = nullptr;
  size_t region_count = 0;
};

// Any thread may call any function at any time, except that loads never overlap. None may throw.
class Device : public tirc_device {
 public:
  // Whether tensors live in the host's memory, which decides what a DLTensor must say.
  virtual bool uses_host_memory() const = 0;
  // Which of several GPUs this thread is using. An entry is loaded once for each.
  virtual Result current_ordinal(int* ordinal) = 0;

  // Loads `entry.fatbin`, or the `ptx` of one of `entry.plans`, and says which plan goes with the
  // code that it loaded. TIRC_ERROR_NO_IMAGE if none runs here.
  virtual Result load(const tirc_entry& entry, ModuleHandle* module, uint32_t* plan) = 0;
  // Called on the default device alone; an installed one frees its modules when it is destroyed.
  virtual void unload(ModuleHandle /*module*/) {}
  virtual Result find_kernel(ModuleHandle module, const char* symbol, KernelHandle* kernel) = 0;
  // Called before a kernel is launched with more dynamic shared memory than ever before.
  virtual Result allow_shared_memory(KernelHandle kernel, uint32_t bytes) = 0;

  // Writes TIRC_TENSOR_MAP_BYTES bytes, in the device's own format, for a kernel to take as a
  // parameter. The map meets the driver's constraints.
  virtual Result encode_tensor_map(const tirc_tensor_map& map, void* encoded) = 0;
  // How many blocks of `launch`, whatever its grid, the whole device holds at once.
  virtual Result resident_blocks(const Launch& launch, uint32_t* blocks) = 0;
  virtual Result launch(const Launch& launch) = 0;

  // In stream order; aligned to TIRC_TEMPORARY_ALIGNMENT.
  virtual Result allocate(size_t bytes, void* stream, void** address) = 0;
  virtual Result deallocate(void* address, void* stream) = 0;

  // From version 2. How many the current GPU has; 0 if blocks never wait for a free one.
  virtual uint32_t multiprocessors() { return 0; }

 protected:
  constexpr Device() : tirc_device{kDeviceInterfaceVersion} {}
  ~Device() = default;
};

}  // namespace tirc::runtime
