"""On Hopper the copies become TMA, so the launcher has tensor maps to make."""

import tilelang.language as T

m, N, K, SIDE = T.dynamic("m"), 256, 192, 64


@T.prim_func
def matmul(A: T.Tensor((m, K), "int8"), B: T.Tensor((N, K), "int8"), C: T.Tensor((m, N), "int32")):
    with T.Kernel(N // SIDE, T.ceildiv(m, SIDE), threads=128) as (x, y):
        left, right = T.alloc_shared((SIDE, SIDE), "int8"), T.alloc_shared((SIDE, SIDE), "int8")
        sums = T.alloc_fragment((SIDE, SIDE), "int32")
        T.clear(sums)
        for k in T.Pipelined(K // SIDE, num_stages=3):
            T.copy(A[y * SIDE, k * SIDE], left)
            T.copy(B[x * SIDE, k * SIDE], right)
            T.gemm(left, right, sums, transpose_B=True)
        T.copy(sums, C[y * SIDE, x * SIDE])
