# Only the update that is the same in every thread is left to the first.
# RUN: tirc-opt %s --through update-once | FileCheck %s
# CHECK: with kernel
# CHECK-NEXT: X[tx] = X[tx] + 1
# CHECK-NEXT: if tx == 0:
# CHECK-NEXT: Total[0] = Total[0] + 1
import tilelang.language as T


@T.prim_func
def count(X: T.Tensor((64,), T.int32), Total: T.Tensor((1,), T.int32)):
    with T.Kernel(1, threads=64):
        X[T.get_thread_binding()] += 1
        Total[0] += 1
