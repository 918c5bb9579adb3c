# Each thread's `total` has only its own iterations' share.
# RUN: not tirc-opt %s --through check-parallelism 2>&1 | FileCheck %s
import tilelang.language as T


@T.prim_func
def sum_all(A: T.Tensor((256,), T.float32), S: T.Tensor((1,), T.float32)):
    with T.Kernel(1, threads=64):
        total = T.alloc_var(T.float32, init=0)
        for i in T.Parallel(256):
            # CHECK: :[[@LINE+1]]:13: error: each thread has its own 'total'
            total += A[i]
        S[0] = total
