# RUN: tirc-opt %s --arch sm_90a --through separate-reused-tiles | FileCheck %s
# CHECK: copy(A[{{.*}}], [[FETCHED:a(_[0-9])?]])
# CHECK: [[CHANGED:a(_[0-9])?]][i, j] = max([[FETCHED]][i, j]
# CHECK-NOT: gemm([[FETCHED]],
# CHECK: gemm([[CHANGED]],
#
# RUN: tirc-opt %s --arch sm_90a --through reserve-resident-blocks | FileCheck %s --check-prefix RESIDENT
# RESIDENT: resident_blocks=3
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((64, 256), "float16"), C: T.Tensor((64, 64), "float32")):
    with T.Kernel(1, threads=128):
        T.annotate_min_blocks_per_sm(3)
        a = T.alloc_shared((64, 64), "float16")
        c = T.alloc_fragment((64, 64), "float32")
        T.clear(c)
        for k in T.Pipelined(4, num_stages=2):
            T.copy(A[0, k * 64], a)
            for i, j in T.Parallel(64, 64):
                a[i, j] = T.max(a[i, j], 0)
            T.gemm(a, a, c)
        T.copy(c, C)
