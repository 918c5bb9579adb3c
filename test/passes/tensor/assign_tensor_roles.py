# One thread loads and another multiplies, into two versions of the accumulator.
# RUN: tirc-opt %s --arch sm_100a --through assign-tensor-roles | FileCheck %s
# CHECK: with kernel({{.*}}cta_pairs=True
# CHECK: total_tensor = allocate(float32, [2, 128, 256], space="tensor"
# CHECK: with thread_set(256, 1):
# CHECK: op="tma_copy"
# CHECK: with thread_set(288, 1):
# CHECK: gemm({{.*}}total_tensor[total_cursor[0]:+1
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
