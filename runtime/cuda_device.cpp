// The GPU, through cudart. No other file of the runtime knows of CUDA.
#include <cuda.h>
#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>

#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "runtime/device.h"
#include "runtime/small_tensor_maps.h"

namespace tirc::runtime {
namespace {

constinit thread_local char message[512] = {};

[[gnu::cold, gnu::format(printf, 2, 3)]] Result failure(tirc_status status, const char* format,
                                                        ...) {
  va_list values;
  va_start(values, format);
  std::vsnprintf(message, sizeof message, format, values);
  va_end(values);
  return {status, message};
}

tirc_status status_of(cudaError_t error) {
  switch (error) {
    case cudaErrorInsufficientDriver:
    case cudaErrorCallRequiresNewerDriver:
    case cudaErrorNoDevice:
    case cudaErrorStubLibrary:
    case cudaErrorInitializationError:
    case cudaErrorSystemDriverMismatch:
    case cudaErrorCompatNotSupportedOnDevice:
    case cudaErrorDevicesUnavailable:
      return TIRC_ERROR_NO_DEVICE;
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorUnsupportedPtxVersion:
    case cudaErrorJitCompilerNotFound:
    case cudaErrorJitCompilationDisabled:
      return TIRC_ERROR_NO_IMAGE;
    case cudaErrorInvalidConfiguration:
    case cudaErrorLaunchOutOfResources:
    case cudaErrorCooperativeLaunchTooLarge:
    case cudaErrorInvalidClusterSize:
      return TIRC_ERROR_LAUNCH_LIMIT;
    case cudaErrorMemoryAllocation:
      return TIRC_ERROR_OUT_OF_MEMORY;
    default:
      return TIRC_ERROR_DEVICE;
  }
}

// The status reports the error, so it must not also surface in the application's next check.
cudaError_t consume(cudaError_t error) {
  if (error != cudaSuccess) cudaGetLastError();
  return error;
}

Result driver_too_old() {
  int version = 0;
  consume(cudaDriverGetVersion(&version));
  if (version == 0) return {TIRC_ERROR_NO_DEVICE, "no NVIDIA driver is installed"};
  return failure(TIRC_ERROR_NO_DEVICE,
                 "the NVIDIA driver must support CUDA %d, but supports only %d.%d",
                 CUDART_VERSION / 1000, version / 1000, version % 1000 / 10);
}

Result check(cudaError_t error, const char* action) {
  if (consume(error) == cudaSuccess) return {};
  if (error == cudaErrorInsufficientDriver) return driver_too_old();
  return failure(status_of(error), "cannot %s: %s (%s)", action, cudaGetErrorString(error),
                 cudaGetErrorName(error));
}

// These three are for a GPU that is known to answer.
int current_gpu() {
  int ordinal = 0;
  consume(cudaGetDevice(&ordinal));
  return ordinal;
}

int attribute(cudaDeviceAttr which) {
  int value = 0;
  consume(cudaDeviceGetAttribute(&value, which, current_gpu()));
  return value;
}

int capability() {
  return attribute(cudaDevAttrComputeCapabilityMajor) * 10 +
         attribute(cudaDevAttrComputeCapabilityMinor);
}

// Lets a first call set itself up while a graph is being captured.
class OutsideCapture {
 public:
  OutsideCapture() { consume(cudaThreadExchangeStreamCaptureMode(&mode_)); }
  ~OutsideCapture() { consume(cudaThreadExchangeStreamCaptureMode(&mode_)); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

// A library finds kernels lazily and for any GPU; asking for attributes loads one on this GPU.
cudaError_t load_kernel(cudaLibrary_t library, const char* symbol, cudaKernel_t* kernel) {
  cudaFuncAttributes attributes;
  const cudaError_t error = cudaLibraryGetKernel(kernel, library, symbol);
  return consume(error != cudaSuccess ? error : cudaFuncGetAttributes(&attributes, *kernel));
}

bool means_absent(cudaError_t error) {
  return error == cudaErrorSymbolNotFound || error == cudaErrorInvalidDeviceFunction ||
         error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidResourceHandle;
}

Result no_image(const tirc_entry& entry) {
  char held[256] = "";
  for (uint32_t i = 0; i < entry.plan_count; ++i) {
    const size_t length = std::strlen(held);
    std::snprintf(held + length, sizeof held - length, "%s%s", i > 0 ? ", " : "",
                  entry.plans[i]->architecture);
  }
  const int gpu = capability();
  return failure(TIRC_ERROR_NO_IMAGE,
                 "this GPU is sm_%d, but the object holds code for %s; add sm_%d to --arch", gpu,
                 held, gpu);
}

// Higher for code that suits the GPU better; 0 if it cannot run there.
int fitness(const tirc_plan& plan, int gpu) {
  char* suffix = nullptr;
  const auto wanted =
      static_cast<int>(std::strtol(plan.architecture + std::strlen("sm_"), &suffix, 10));
  const bool specific = *suffix == 'a';
  if (wanted > gpu || (specific && wanted != gpu)) return 0;
  return 2 * wanted + specific;
}

// The driver has chosen an image, and only one plan's symbols are in it. The likeliest is tried
// first, since tools such as compute-sanitizer report each miss.
Result find_plan(const tirc_entry& entry, cudaLibrary_t library, uint32_t* plan) {
  const int gpu = capability();
  for (int wanted = 2 * gpu + 1; wanted > 0; --wanted) {
    for (*plan = 0; *plan < entry.plan_count; ++*plan) {
      const tirc_plan& candidate = *entry.plans[*plan];
      if (fitness(candidate, gpu) != wanted) continue;
      if (candidate.kernel_count == 0) return {};
      cudaKernel_t kernel = nullptr;
      const cudaError_t error = load_kernel(library, candidate.kernels[0], &kernel);
      if (!means_absent(error)) return check(error, "load the kernels");
    }
  }
  return no_image(entry);
}

bool has_cluster(const Launch& launch) {
  return launch.cluster.x * launch.cluster.y * launch.cluster.z > 1;
}

// A launch in cudart's terms.
class Configuration {
 public:
  Configuration(const Launch& launch, const Dim3& grid) {
    config_.gridDim = dim3(grid.x, grid.y, grid.z);
    config_.blockDim = dim3(launch.block.x, launch.block.y, launch.block.z);
    config_.dynamicSmemBytes = launch.shared_bytes;
    config_.stream = static_cast<cudaStream_t>(launch.stream);
    config_.attrs = attributes_;
    if (has_cluster(launch)) {
      add(cudaLaunchAttributeClusterDimension).clusterDim = {launch.cluster.x, launch.cluster.y,
                                                             launch.cluster.z};
    }
  }
  Configuration(const Configuration&) = delete;
  Configuration& operator=(const Configuration&) = delete;

  cudaLaunchAttributeValue& add(cudaLaunchAttributeID id) {
    cudaLaunchAttribute& attribute = attributes_[config_.numAttrs++];
    attribute.id = id;
    return attribute.val;
  }
  const cudaLaunchConfig_t* get() const { return &config_; }

 private:
  cudaLaunchConfig_t config_ = {};
  cudaLaunchAttribute attributes_[3] = {};
};

class CudaDevice final : public Device {
 public:
  bool uses_host_memory() const override { return false; }

  Result current_ordinal(int* ordinal) override {
    // With one GPU there is no need to ask at every call.
    if (gpu_count_.load(std::memory_order_relaxed) == 0) {
      int count = 0;
      if (consume(cudaGetDeviceCount(&count)) == cudaSuccess) gpu_count_.store(count);
    }
    *ordinal = 0;
    if (gpu_count_.load(std::memory_order_relaxed) == 1) return {};
    return check(cudaGetDevice(ordinal), "find a GPU");
  }

  Result load(const tirc_entry& entry, ModuleHandle* module, uint32_t* plan) override {
    const OutsideCapture outside_capture;
    cudaLibrary_t library = nullptr;
    const cudaError_t error = consume(
        cudaLibraryLoadData(&library, entry.fatbin, nullptr, nullptr, 0, nullptr, nullptr, 0));
    if (error == cudaErrorNoKernelImageForDevice) return no_image(entry);
    if (error != cudaSuccess) return check(error, "load the kernels");
    const Result result = find_plan(entry, library, plan);
    if (result.status != TIRC_OK) unload(library);
    *module = library;
    return result;
  }

  void unload(ModuleHandle module) override {
    consume(cudaLibraryUnload(static_cast<cudaLibrary_t>(module)));
  }

  Result find_kernel(ModuleHandle module, const char* symbol, KernelHandle* kernel) override {
    const OutsideCapture outside_capture;
    cudaKernel_t found = nullptr;
    const cudaError_t error = load_kernel(static_cast<cudaLibrary_t>(module), symbol, &found);
    *kernel = found;
    return check(error, "load a kernel");
  }

  Result allow_shared_memory(KernelHandle kernel, uint32_t bytes) override {
    const OutsideCapture outside_capture;
    const int limit = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
    if (bytes > static_cast<uint32_t>(limit)) {
      return failure(TIRC_ERROR_LAUNCH_LIMIT,
                     "the kernel needs %u bytes of shared memory, but this GPU gives a block %d; "
                     "if the object has no code for sm_%d, add that to --arch",
                     bytes, limit, capability());
    }
    // Unlike cudaFuncSetAttribute, this outlasts a reset of the device.
    return check(cudaKernelSetAttributeForDevice(static_cast<cudaKernel_t>(kernel),
                                                 cudaFuncAttributeMaxDynamicSharedMemorySize,
                                                 static_cast<int>(bytes), current_gpu()),
                 "reserve the kernel's shared memory");
  }

  Result encode_tensor_map(const tirc_tensor_map& map, void* encoded) override {
    std::atomic<void*>& encoder = map.pixels != 0 ? im2col_encoder_ : tiled_encoder_;
    if (encoder.load(std::memory_order_relaxed) == nullptr) {
      const char* name = map.pixels != 0 ? "cuTensorMapEncodeIm2col" : "cuTensorMapEncodeTiled";
      if (const Result result = find_encoder(name, encoder); result.status != TIRC_OK)
        return result;
    }
    CUresult error = encode(encoder.load(std::memory_order_relaxed), map, encoded);
    // This thread has not used the GPU before, or not since it was reset.
    if (error == CUDA_ERROR_INVALID_CONTEXT || error == CUDA_ERROR_CONTEXT_IS_DESTROYED) {
      const OutsideCapture outside_capture;
      consume(cudaSetDevice(current_gpu()));
      error = encode(encoder.load(std::memory_order_relaxed), map, encoded);
    }
    if (error != CUDA_SUCCESS) {
      return failure(TIRC_ERROR_DEVICE, "the driver refused the tensor map of '%s' (CUresult %d)",
                     map.name, error);
    }
    mend_small_tensor_map(map, encoded, [&] { return major_capability(); });
    return {};
  }

  Result resident_blocks(const Launch& launch, uint32_t* blocks) override {
    const OutsideCapture outside_capture;
    int count = 0;
    cudaError_t error = cudaSuccess;
    if (has_cluster(launch)) {
      const Configuration one_cluster(launch, launch.cluster);
      error = cudaOccupancyMaxActiveClusters(&count, launch.kernel, one_cluster.get());
      *blocks = count * launch.cluster.x * launch.cluster.y * launch.cluster.z;
    } else {
      const int threads = static_cast<int>(launch.block.x * launch.block.y * launch.block.z);
      error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&count, launch.kernel, threads,
                                                            launch.shared_bytes);
      *blocks = count * attribute(cudaDevAttrMultiProcessorCount);
    }
    return check(error, "find the kernel's occupancy");
  }

  Result launch(const Launch& launch) override {
    Configuration config(launch, launch.grid);
    if (launch.cooperative) config.add(cudaLaunchAttributeCooperative).cooperative = 1;
    if (launch.dependent) {
      config.add(cudaLaunchAttributeProgrammaticStreamSerialization)
          .programmaticStreamSerializationAllowed = 1;
    }
    return check(cudaLaunchKernelExC(config.get(), launch.kernel, launch.arguments),
                 "launch the kernel");
  }

  Result allocate(size_t bytes, void* stream, void** address) override {
    keep_pool_warm();
    return check(cudaMallocAsync(address, bytes, static_cast<cudaStream_t>(stream)),
                 "allocate the temporaries");
  }

  Result deallocate(void* address, void* stream) override {
    return check(cudaFreeAsync(address, static_cast<cudaStream_t>(stream)), "free the temporaries");
  }

  uint32_t multiprocessors() override { return attribute(cudaDevAttrMultiProcessorCount); }

 private:
  // By default a pool gives all its memory back at each synchronisation, and the next call waits
  // far longer for new pages than a small kernel runs.
  void keep_pool_warm() {
    constexpr uint64_t kKeptBytes = uint64_t{64} << 20;
    const uint64_t gpu = uint64_t{1} << current_gpu() % 64;
    if (warm_pools_.fetch_or(gpu, std::memory_order_relaxed) & gpu) return;
    const OutsideCapture outside;
    cudaMemPool_t pool = nullptr;
    uint64_t kept = kKeptBytes;
    if (consume(cudaDeviceGetMemPool(&pool, current_gpu())) == cudaSuccess)
      consume(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept));
    if (kept > 0) return;
    kept = kKeptBytes;
    consume(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept));
  }

  // With one GPU there is no need to ask for every map.
  int major_capability() {
    int major = only_major_capability_.load(std::memory_order_relaxed);
    if (major != 0) return major;
    major = attribute(cudaDevAttrComputeCapabilityMajor);
    if (gpu_count_.load(std::memory_order_relaxed) == 1) only_major_capability_.store(major);
    return major;
  }

  static Result find_encoder(const char* name, std::atomic<void*>& encoder) {
    void* function = nullptr;
    const Result result =
        check(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault, nullptr),
              "find the driver's tensor maps");
    if (result.status != TIRC_OK) return result;
    if (function == nullptr) return {TIRC_ERROR_NO_DEVICE, "the driver has no tensor maps"};
    encoder.store(function);
    return {};
  }

  static CUresult encode(void* encoder, const tirc_tensor_map& map, void* encoded) {
    cuuint64_t extents[TIRC_MAX_TENSOR_MAP_RANK] = {};
    cuuint64_t strides[TIRC_MAX_TENSOR_MAP_RANK] = {};
    cuuint32_t box[TIRC_MAX_TENSOR_MAP_RANK] = {};
    cuuint32_t element_strides[TIRC_MAX_TENSOR_MAP_RANK] = {};
    for (int64_t axis = 0; axis < map.rank; ++axis) {
      extents[axis] = map.extents[axis];
      strides[axis] = map.strides[axis];
      box[axis] = map.box[axis];
      element_strides[axis] = map.element_strides[axis];
    }
    const auto with_box = [&](auto function, auto... box_arguments) {
      return function(static_cast<CUtensorMap*>(encoded),
                      static_cast<CUtensorMapDataType>(map.data_type), map.rank, map.address,
                      extents, strides + 1, box_arguments..., element_strides,
                      static_cast<CUtensorMapInterleave>(map.interleave),
                      static_cast<CUtensorMapSwizzle>(map.swizzle),
                      static_cast<CUtensorMapL2promotion>(map.l2_promotion),
                      static_cast<CUtensorMapFloatOOBfill>(map.oob_fill));
    };
    if (map.pixels == 0) {
      return with_box(reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(encoder), box);
    }
    const int low = static_cast<int>(map.lower_corner), high = static_cast<int>(map.upper_corner);
    const int lower[] = {low, low, low}, upper[] = {high, high, high};
    return with_box(reinterpret_cast<PFN_cuTensorMapEncodeIm2col_v12000>(encoder), lower, upper,
                    box[0], static_cast<cuuint32_t>(map.pixels));
  }

  std::atomic<void*> tiled_encoder_ = nullptr;
  std::atomic<void*> im2col_encoder_ = nullptr;
  std::atomic<uint64_t> warm_pools_ = 0;  // A bit for each GPU.
  std::atomic<int> gpu_count_ = 0;
  std::atomic<int> only_major_capability_ = 0;
};

constinit CudaDevice gpu;

}  // namespace
}  // namespace tirc::runtime

// Weak, so that a program's own definition wins wherever it stands on the link line.
[[gnu::weak]] tirc_device* tirc_default_device() { return &tirc::runtime::gpu; }
