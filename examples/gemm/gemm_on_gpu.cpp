// Calls the compiled gemm.py on the GPU, and checks the product.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstdlib>

#include "examples/gemm/problem.h"
#include "gemm.h"
#include "tirc/runtime.h"

namespace {

constexpr int kNoGpu = 77;  // The exit status by which test runners know a skipped test.

void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
  std::exit(1);
}

size_t bytes_of(const Matrix& matrix) { return matrix.size() * sizeof matrix[0]; }

void* to_gpu(const Matrix& matrix) {
  void* address = nullptr;
  check(cudaMalloc(&address, bytes_of(matrix)));
  check(cudaMemcpy(address, matrix.data(), bytes_of(matrix), cudaMemcpyHostToDevice));
  return address;
}

}  // namespace

int main() {
  // Optional: the first call would load the kernels too.
  if (const int status = gemm_preload(); status != TIRC_OK) {
    std::printf("Not running on a GPU: %s\n", gemm_last_error());
    return status == TIRC_ERROR_NO_DEVICE || status == TIRC_ERROR_NO_IMAGE ? kNoGpu : 1;
  }

  Problem problem;
  void* a = to_gpu(problem.a);
  void* b = to_gpu(problem.b);
  void* c = to_gpu(problem.c);
  if (gemm(a, b, c, /*stream=*/nullptr) != TIRC_OK) {
    std::fprintf(stderr, "%s\n", gemm_last_error());
    return 1;
  }
  check(cudaMemcpy(problem.c.data(), c, bytes_of(problem.c), cudaMemcpyDeviceToHost));
  for (void* address : {a, b, c}) check(cudaFree(address));

  cudaDeviceProp gpu = {};
  check(cudaGetDeviceProperties(&gpu, 0));
  return problem.check(gpu.name) ? 0 : 1;
}
