"""C = A A^T + 1, by way of all that the runtime sets up: tensor maps, much shared memory and a temporary."""

import tilelang.language as T

N = 256


@T.prim_func
def square(A: T.Tensor((N, N), "int8"), C: T.Tensor((N, N), "int32")):
    product = T.alloc_global((N, N), "int32")
    with T.Kernel(2, 2, threads=256) as (x, y):
        rows, columns = T.alloc_shared((128, 128), "int8"), T.alloc_shared((128, 128), "int8")
        sums = T.alloc_fragment((128, 128), "int32")
        T.clear(sums)
        for k in T.Pipelined(2, num_stages=2):
            T.copy(A[y * 128, k * 128], rows)
            T.copy(A[x * 128, k * 128], columns)
            T.gemm(rows, columns, sums, transpose_B=True)
        T.copy(sums, product[y * 128, x * 128])
    with T.Kernel(N, threads=N) as i:
        for j in T.Parallel(N):
            C[i, j] = product[i, j] + 1
