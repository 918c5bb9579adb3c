// What a call costs the host, beside a bare launch of the same kernel with the same arguments.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "add.h"
#include "gemm.h"

namespace {

constexpr int kBatch = 200;  // Too few to fill the launch queue.
constexpr int kRounds = 201;
constexpr double kMostRatio = 1.15;
constexpr size_t kTensorBytes = size_t{1} << 17;
constexpr int kBuffers = 64;

struct Cost {
  double nanoseconds = 0;  // For each call.
  size_t allocations = 0;  // For the batch.
};

thread_local size_t allocations = 0;
Cost* bare_cost = nullptr;  // Where set, the next launch is repeated and timed.

void require(bool condition, const char* failure) {
  if (condition) return;
  std::fprintf(stderr, "host_cost: %s\n", failure);
  std::exit(1);
}

template <class Call>
Cost time_batch(Call call) {
  require(cudaDeviceSynchronize() == cudaSuccess, "a kernel faulted");
  const size_t before = allocations;
  const auto start = std::chrono::steady_clock::now();
  for (int turn = 0; turn < kBatch; ++turn) require(call(turn) == 0, "a call failed");
  const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
  return {taken.count() / kBatch, allocations - before};
}

Cost median(std::vector<Cost> costs) {
  std::sort(costs.begin(), costs.end(),
            [](const Cost& a, const Cost& b) { return a.nanoseconds < b.nanoseconds; });
  return costs[costs.size() / 2];
}

template <class Call>
bool report(const char* label, Call call) {
  std::vector<Cost> whole(kRounds), bare(kRounds);
  for (int round = 0; round < kRounds; ++round) {
    whole[round] = time_batch(call);
    bare_cost = &bare[round];
    require(call(0) == 0 && !bare_cost, "the call made no launch");
  }
  const Cost ours = median(whole), theirs = median(bare);
  const double ratio = ours.nanoseconds / theirs.nanoseconds;
  std::printf("%-34s %8.0f %8.0f %6.3f %12zu %8zu\n", label, ours.nanoseconds, theirs.nanoseconds,
              ratio, ours.allocations, theirs.allocations);
  return ratio <= kMostRatio && ours.allocations <= theirs.allocations;
}

}  // namespace

// The linker and the C library fix these names.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {

void* __libc_malloc(size_t size);
void* __libc_calloc(size_t nmemb, size_t size);
void* __libc_realloc(void* ptr, size_t size);

void* malloc(size_t size) noexcept { return ++allocations, __libc_malloc(size); }
void* calloc(size_t nmemb, size_t size) noexcept {
  return ++allocations, __libc_calloc(nmemb, size);
}
void* realloc(void* ptr, size_t size) noexcept { return ++allocations, __libc_realloc(ptr, size); }

cudaError_t __real_cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel,
                                       void** arguments);

// The runtime's launches pass through here, which is where their arguments can be borrowed.
cudaError_t __wrap_cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel,
                                       void** arguments) {
  const auto launch = [&](int) { return __real_cudaLaunchKernelExC(config, kernel, arguments); };
  if (bare_cost) *bare_cost = time_batch(launch);
  bare_cost = nullptr;
  return launch(0);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

int main() {
  cudaStream_t stream = nullptr;
  void* memory = nullptr;
  require(cudaStreamCreate(&stream) == cudaSuccess, "there is no GPU");
  require(cudaMalloc(&memory, (kBuffers + 2) * kTensorBytes) == cudaSuccess, "out of GPU memory");
  const auto tensor = [&](int index) { return static_cast<char*>(memory) + index * kTensorBytes; };

  std::printf("%-34s %8s %8s %6s %12s %8s\n", "call", "tirc ns", "bare ns", "ratio", "tirc mallocs",
              "bare");
  bool passed = report("add", [&](int) { return add(tensor(0), tensor(1), tensor(2), stream); });
  passed &= report("gemm, same tensors",
                   [&](int) { return gemm(tensor(0), tensor(1), tensor(2), 128, stream); });
  passed &= report("gemm, other tensors and size", [&](int turn) {
    const int first = turn % kBuffers;
    return gemm(tensor(first), tensor(first + 1), tensor(first + 2), 128 - first, stream);
  });
  return passed ? 0 : 1;
}
