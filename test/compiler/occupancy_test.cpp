#include "ir/occupancy.h"

#include <cuda_occupancy.h>
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <map>

namespace tirc::compiler {
namespace {

TEST(Occupancy, TakesTheScarcestResource) {
  const auto held = [](const char* target, int threads, int registers, int shared_bytes) {
    const Occupancy found = find_occupancy(*find_target(target), threads, registers, shared_bytes);
    return fmt::format("{} {}", found.blocks, found.limits);
  };
  EXPECT_EQ(held("sm_90a", 256, 33, 0), "6 registers");
  EXPECT_EQ(held("sm_90a", 128, 32, 113 * 1024), "2 shared memory");
  EXPECT_EQ(held("sm_90a", 128, 32, 113 * 1024 + 1), "1 shared memory");
  EXPECT_EQ(held("sm_86", 32, 16, 0), "16 the number of blocks");
  EXPECT_EQ(held("sm_75", 1024, 64, 0), "1 threads and registers");
}

// As the CUDA programming guide's table of compute capabilities has it.
cudaOccDeviceProp properties_of(int capability) {
  const std::map<int, std::pair<int, size_t>> threads_and_kilobytes = {
      {75, {1024, 64}},   {80, {2048, 164}},  {86, {1536, 100}},
      {87, {1536, 164}},  {89, {1536, 100}},  {90, {2048, 228}},
      {100, {2048, 228}}, {103, {2048, 228}}, {120, {1536, 100}}};
  const auto [threads, kilobytes] = threads_and_kilobytes.at(capability);
  cudaOccDeviceProp gpu;
  gpu.computeMajor = capability / 10;
  gpu.computeMinor = capability % 10;
  gpu.numSms = 1;
  gpu.warpSize = 32;
  gpu.maxThreadsPerBlock = 1024;
  gpu.maxThreadsPerMultiprocessor = threads;
  gpu.regsPerBlock = gpu.regsPerMultiprocessor = 64 * 1024;
  gpu.sharedMemPerBlock = size_t{48} * 1024;
  gpu.sharedMemPerMultiprocessor = kilobytes * 1024;
  gpu.reservedSharedMemPerBlock = capability >= 80 ? 1024 : 0;
  gpu.sharedMemPerBlockOptin = gpu.sharedMemPerMultiprocessor - gpu.reservedSharedMemPerBlock;
  return gpu;
}

TEST(Occupancy, AgreesWithTheToolkitsCalculator) {
  for (const std::string& name : target_names()) {
    const Target target = find_target(name).value();
    const cudaOccDeviceProp gpu = properties_of(target.capability);
    ASSERT_EQ(target.limits.max_shared_memory_per_block, gpu.sharedMemPerBlockOptin) << name;
    const cudaOccDeviceState state;
    cudaOccFuncAttributes kernel;
    kernel.maxThreadsPerBlock = gpu.maxThreadsPerBlock;
    kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    kernel.maxDynamicSharedSizeBytes = gpu.sharedMemPerBlockOptin;
    for (const int threads : {1, 32, 96, 128, 288, 384, 1000}) {
      for (const int registers : {8, 32, 33, 64, 97, 168, 255}) {
        for (size_t bytes = 0; bytes <= gpu.sharedMemPerBlockOptin; bytes += 2999) {
          kernel.numRegs = registers;
          cudaOccResult wanted = {};
          const cudaOccError error = cudaOccMaxActiveBlocksPerMultiprocessor(
              &wanted, &gpu, &kernel, &state, threads, bytes);
          // CUDA 12.8 is older than sm_103.
          if (error == CUDA_OCC_ERROR_UNKNOWN_DEVICE && target.capability == 103) continue;
          ASSERT_EQ(error, CUDA_OCC_SUCCESS) << name;
          ASSERT_EQ(find_occupancy(target, threads, registers, bytes).blocks,
                    wanted.activeBlocksPerMultiprocessor)
              << fmt::format("{}: {} threads, {} registers, {} bytes", name, threads, registers,
                             bytes);
        }
      }
    }
  }
}

}  // namespace
}  // namespace tirc::compiler
