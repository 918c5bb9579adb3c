// Memory and launches, on the GPU or in the simulator. Failures throw std::runtime_error.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <stdexcept>

#ifdef TIRC_SIMULATOR

namespace device {

inline void* allocate(size_t bytes) { return std::malloc(bytes); }
inline void copy(void* to, const void* from, size_t bytes) { std::memcpy(to, from, bytes); }
inline void run(const std::function<void(void* stream)>& queue) { queue(nullptr); }

}  // namespace device

#else

#include <cuda_runtime_api.h>

namespace device {

inline void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

inline void* allocate(size_t bytes) {
  void* address = nullptr;
  check(cudaMalloc(&address, bytes));
  return address;
}

inline void copy(void* to, const void* from, size_t bytes) {
  check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
}

// Captures the work as a CUDA graph, replays it, and prints the time of a replay.
inline void run(const std::function<void(void* stream)>& queue) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  check(cudaStreamCreate(&stream));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  queue(stream);
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&replay, graph, 0));

  cudaEvent_t ends[2] = {};
  for (cudaEvent_t& end : ends) check(cudaEventCreate(&end));
  for (cudaEvent_t end : ends) {
    check(cudaGraphLaunch(replay, stream));
    check(cudaEventRecord(end, stream));
  }
  check(cudaStreamSynchronize(stream));
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, ends[0], ends[1]));
  std::printf("the CUDA graph takes %.3f ms\n", milliseconds);
}

}  // namespace device

#endif
