# Each thread gets a row of the accumulator, as tensor memory gives it.
# RUN: tirc-opt %s --arch sm_100a --through choose-tensor-gemms | FileCheck %s
# CHECK: total = allocate({{.*}}thread=[(128, 0, 1), (2, 1, 128)]
# CHECK: gemm(a, b, total, clear=False, op="tensor_gemm")
import tilelang.language as T


@T.prim_func
def gemm(A: T.Tensor((4096, 512), T.float16), B: T.Tensor((512, 4096), T.float16), C: T.Tensor((4096, 4096), T.float16)):
    with T.Kernel(32, 32, threads=128) as (bx, by):
        a = T.alloc_shared((128, 64), T.float16)
        b = T.alloc_shared((64, 128), T.float16)
        total = T.alloc_fragment((128, 128), T.float32)
        T.clear(total)
        for k in T.Pipelined(8, num_stages=2):
            T.copy(A[by * 128, k * 64], a)
            T.copy(B[k * 64, bx * 128], b)
            T.gemm(a, b, total)
        T.copy(total, C[by * 128, bx * 128])
