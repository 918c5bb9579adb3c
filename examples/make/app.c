/* y += 2 x, for a length that is chosen at run time. */
#include <stdio.h>

#include "axpy.h"

#ifndef TIRC_SIMULATOR
#include <cuda_runtime_api.h>
#endif

enum { N = 3000 };
static _Alignas(16) float vectors[2][N];

int main(void) {
  for (int i = 0; i < N; ++i) vectors[0][i] = vectors[1][i] = (float)i;

#ifdef TIRC_SIMULATOR
  const int status = axpy(2, vectors[0], vectors[1], N, /*stream=*/NULL);
#else
  float (*on_gpu)[N] = NULL;
  if (cudaMalloc((void**)&on_gpu, sizeof vectors) != cudaSuccess) {
    fputs("no GPU answers; build with TIRC_SIMULATOR=1\n", stderr);
    return 1;
  }
  cudaMemcpy(on_gpu, vectors, sizeof vectors, cudaMemcpyHostToDevice);
  const int status = axpy(2, on_gpu[0], on_gpu[1], N, /*stream=*/NULL);
  cudaMemcpy(vectors, on_gpu, sizeof vectors, cudaMemcpyDeviceToHost);
#endif
  if (status != 0) {
    fprintf(stderr, "%s\n", axpy_last_error());
    return 1;
  }

  int right = 0;
  for (int i = 0; i < N; ++i) right += vectors[1][i] == (float)(3 * i);
  printf("%d of %d elements are right\n", right, N);
  return right != N;
}
