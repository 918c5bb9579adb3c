# The fill moves into the one warpgroup that holds the accumulator.
# RUN: tirc-opt %s --through assign-fragments | FileCheck %s
# CHECK: copy(A, a)
# CHECK-NEXT: with thread_set(128, 128):
# CHECK-NEXT: for i0, i1 in parallel([64, 64]):
# CHECK-NEXT: total[i0, i1] = 1.0
import tilelang.language as T


@T.prim_func
def gemm(A: T.Tensor((64, 64), T.float16), C: T.Tensor((64, 64), T.float32)):
    with T.Kernel(1, threads=256):
        a = T.alloc_shared((64, 64), T.float16)
        total = T.alloc_fragment((64, 64), T.float32)
        T.copy(A, a)
        T.fill(total, 1)
        with T.ws(1):
            T.gemm(a, a, total)
            T.copy(total, C)
