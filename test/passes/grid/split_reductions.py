# Four blocks of a cluster share the loop. Only the first keeps the accumulator's first value.
# RUN: tirc-opt %s --through split-reductions | FileCheck %s
# CHECK: with kernel({{.*}}cluster=4, splits=4
# CHECK: if block % 4 != 0:
# CHECK-NEXT: total[0, 0] = -0.0
# CHECK: for k in range(8, stages=2):
# CHECK: sync_splits()
# CHECK: load_remote(
# CHECK: sync_splits()
import tilelang.language as T


@T.prim_func
def gemm(A: T.Tensor((128, 4096), T.float16), B: T.Tensor((4096, 128), T.float16), C: T.Tensor((128, 128), T.float16)):
    with T.Kernel(1, 1, threads=128) as (bx, by):
        a = T.alloc_shared((128, 64), T.float16)
        b = T.alloc_shared((64, 128), T.float16)
        total = T.alloc_fragment((128, 128), T.float32)
        T.clear(total)
        for k in T.Pipelined(64, num_stages=2):
            T.copy(A[by * 128, k * 64], a)
            T.copy(B[k * 64, bx * 128], b)
            T.gemm(a, b, total)
        T.copy(total, C[by * 128, bx * 128])
