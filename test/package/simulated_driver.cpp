// As much of the CUDA driver as examples/driver_api calls, on the simulator. That cannot run a
// cubin, so SIMULATED_IMAGE names the PTX of the image that a driver would have chosen.
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <map>

#include "simulator/simulator.h"

namespace {

constexpr uint32_t kFatbinMagic = 0xBA55ED50;
constexpr int kMultiprocessors = 4;

std::string ptx;
std::map<CUfunction, size_t> parameter_counts;

tirc::simulator::Simulator& simulator() {
  static const auto device = tirc::simulator::Simulator::create();
  return *device;
}

CUresult result_of(tirc::runtime::Result result) {
  if (result.status == TIRC_OK) return CUDA_SUCCESS;
  std::fprintf(stderr, "%s\n", result.message);
  return CUDA_ERROR_UNKNOWN;
}

// NOLINTNEXTLINE(performance-no-int-to-ptr): device memory is the host's.
void* pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

template <class T>
CUresult answer(T* result, T value) {
  *result = value;
  return CUDA_SUCCESS;
}

CUresult encode(tirc_tensor_map map, const cuuint64_t* extents, const cuuint64_t* strides,
                const cuuint32_t* box, const cuuint32_t* element_strides, CUtensorMap* encoded) {
  constexpr int64_t kElementBytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2};
  for (int64_t axis = 0; axis < map.rank; ++axis) {
    map.extents[axis] = extents[axis];
    map.strides[axis] = axis == 0 ? kElementBytes[map.data_type] : strides[axis - 1];
    map.box[axis] = box[axis];
    map.element_strides[axis] = element_strides[axis];
  }
  return result_of(simulator().encode_tensor_map(map, encoded));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the driver's names.

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice* device, int) { return answer(device, 0); }
CUresult cuCtxGetDevice(CUdevice* device) { return answer(device, 0); }
CUresult cuDevicePrimaryCtxRetain(CUcontext*, CUdevice) { return CUDA_SUCCESS; }
CUresult cuCtxSetCurrent(CUcontext) { return CUDA_SUCCESS; }
CUresult cuGetErrorName(CUresult, const char** name) { return answer(name, "CUDA_ERROR_UNKNOWN"); }
CUresult cuModuleUnload(CUmodule) { return CUDA_SUCCESS; }
CUresult cuMemAllocAsync(CUdeviceptr*, size_t, CUstream) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuMemFreeAsync(CUdeviceptr, CUstream) { return CUDA_ERROR_NOT_SUPPORTED; }

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute, CUdevice) {
  return answer(value, kMultiprocessors);
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction, int, size_t) {
  return answer(blocks, 1);
}

CUresult cuOccupancyMaxActiveClusters(int* clusters, CUfunction, const CUlaunchConfig* config) {
  return answer<int>(clusters, kMultiprocessors / config->attrs[0].value.clusterDim.x);
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  void* memory = std::malloc(bytes);
  simulator().add_allocation("memory", memory, bytes, /*initialized=*/true);
  return answer(address, reinterpret_cast<CUdeviceptr>(memory));
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  std::memcpy(pointer(to), from, bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  std::memcpy(to, pointer(from), bytes);
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  if (std::memcmp(image, &kFatbinMagic, sizeof kFatbinMagic) != 0) return CUDA_ERROR_INVALID_IMAGE;
  std::ifstream file(std::getenv("SIMULATED_IMAGE"));
  ptx.assign(std::istreambuf_iterator<char>(file), {});
  return result_of(simulator().load_ptx(ptx, reinterpret_cast<void**>(module)));
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  const auto result = simulator().find_kernel(module, name, reinterpret_cast<void**>(function));
  if (result.status != TIRC_OK) return CUDA_ERROR_NOT_FOUND;
  size_t& count = parameter_counts[*function];
  while (ptx.find(name + ("_param_" + std::to_string(count))) != std::string::npos) ++count;
  return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute, int bytes) {
  return result_of(simulator().allow_shared_memory(function, bytes));
}

CUresult cuTensorMapEncodeTiled(CUtensorMap* encoded, CUtensorMapDataType type, cuuint32_t rank,
                                void* address, const cuuint64_t* extents, const cuuint64_t* strides,
                                const cuuint32_t* box, const cuuint32_t* element_strides,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  return encode({"map", address, type, interleave, swizzle, promotion, fill, rank}, extents,
                strides, box, element_strides, encoded);
}

CUresult cuTensorMapEncodeIm2col(CUtensorMap* encoded, CUtensorMapDataType type, cuuint32_t rank,
                                 void* address, const cuuint64_t* extents,
                                 const cuuint64_t* strides, const int* lower, const int* upper,
                                 cuuint32_t channels, cuuint32_t pixels,
                                 const cuuint32_t* element_strides,
                                 CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                 CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  tirc_tensor_map map = {"map", address, type, interleave, swizzle, promotion, fill, rank};
  map.pixels = pixels;
  map.lower_corner = lower[0];
  map.upper_corner = upper[0];
  const cuuint32_t box[TIRC_MAX_TENSOR_MAP_RANK] = {channels, 1, 1, 1, 1};
  return encode(map, extents, strides, box, element_strides, encoded);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments,
                          void**) {
  tirc::runtime::Launch launch = {
      .kernel = function,
      .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
      .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
      .shared_bytes = config->sharedMemBytes,
      .arguments = arguments};
  if (config->attrs[0].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
    launch.cluster.x = config->attrs[0].value.clusterDim.x;
  launch.argument_count = parameter_counts.at(function);
  return result_of(simulator().launch(launch));
}

// NOLINTEND(readability-identifier-naming)
