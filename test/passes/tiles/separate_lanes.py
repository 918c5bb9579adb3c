# All lanes are read before any is written.
# RUN: tirc-opt %s --through separate-lanes | FileCheck %s
# CHECK: lanes[j] = X[tx, j]
# CHECK-NEXT: for j in range(4, kind="vectorized"):
# CHECK-NEXT: X[tx, j + 1] = lanes[j]
import tilelang.language as T


@T.prim_func
def shift(X: T.Tensor((32, 8), T.float32)):
    with T.Kernel(1, threads=32):
        tx = T.get_thread_binding()
        for j in T.vectorized(4):
            X[tx, j + 1] = X[tx, j]
