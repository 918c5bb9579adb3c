/* Calls each member of the softmax family, and then asks for one that was not built. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "softmax.h"

#ifdef TIRC_SIMULATOR /* Kernels use the host's memory, and have run when the call returns. */
static float* allocate(size_t count) { return malloc(count * sizeof(float)); }
static int finish(void) { return 0; }
#else
#include <cuda_runtime_api.h>
static float* allocate(size_t count) {
  void* memory = NULL;
  cudaMallocManaged(&memory, count * sizeof(float), cudaMemAttachGlobal);
  return memory;
}
static int finish(void) { return cudaDeviceSynchronize(); }
#endif

enum { ROWS = 21, MOST_COLUMNS = 1000 };

static int fail(const char* message) {
  fprintf(stderr, "%s\n", message);
  return 1;
}

static int check(float* logits, float* odds, int columns) {
  /* The softmax of log(1), log(2), ... is 1, 2, ... over their sum. */
  for (int i = 0; i < ROWS * columns; ++i) logits[i] = logf((float)(i % columns + 1));
  if (softmax(logits, odds, ROWS, columns, /*stream=*/NULL) != 0) return fail(softmax_last_error());
  if (finish() != 0) return fail("the kernel faulted");
  for (int i = 0; i < ROWS * columns; ++i) {
    const double wanted = (i % columns + 1) * 2.0 / (columns * (columns + 1.0));
    if (!(fabs(odds[i] / wanted - 1) < 1e-5)) return fail("the result is wrong");
  }
  printf("%d columns: right\n", columns);
  return 0;
}

int main(void) {
  /* Optional: a server loads its kernels before its first request. */
  if (softmax_preload() != 0) return fail(softmax_last_error());
  float* logits = allocate((size_t)ROWS * MOST_COLUMNS);
  float* odds = allocate((size_t)ROWS * MOST_COLUMNS);
  if (logits == NULL || odds == NULL) return fail("out of memory");
  if (check(logits, odds, 128) != 0 || check(logits, odds, 1000) != 0) return 1;

  if (softmax(logits, odds, ROWS, 64, NULL) == 0) return fail("64 columns were accepted");
  puts(softmax_last_error());
  return 0;
}
