# what: a __global__ function gets the tensors by name and then their sizes, and sees its own threads and blocks
import tilelang.language as T

SOURCE = r"""
#include <tl_templates/cuda/common.h>
extern "C" __global__ void __launch_bounds__(32) turn(float* __restrict__ Out, const float* X, int m, int n) {
  __shared__ float tile[4][8];
  int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
  tile[threadIdx.y][threadIdx.x] = X[row * n + column];
  __syncthreads();
  Out[row * n + column] = tile[3 - threadIdx.y][7 - threadIdx.x] * SCALE + m + gridDim.x;
}
"""
n, m = T.dynamic("n, m")


@T.prim_func
def main(X: T.Tensor((m, n), "float32"), Out: T.Tensor((m, n), "float32")):
    T.CUDASourceCodeKernel(
        n // 8, m // 4, threads=(8, 4), source_code_or_path=SOURCE, entry_name="turn", prelude="#define SCALE 2"
    )


def expect(np, rng):
    x = rng.integers(0, 99, (8, 24)).astype(np.float32)
    return {"X": x}, {"Out": x.reshape(2, 4, 3, 8)[:, ::-1, :, ::-1].reshape(8, 24) * 2 + 8 + 3}
