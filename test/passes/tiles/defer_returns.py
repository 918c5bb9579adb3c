# A thread that has returned skips its own store, and still does its share of the loop.
# RUN: tirc-opt %s --through defer-returns | FileCheck %s
# CHECK: if n <= tx:
# CHECK-NEXT: alive[0] = False
# CHECK: if any_alive[0] == 0:
# CHECK-NEXT: thread_return()
# CHECK-NEXT: if alive[0]:
# CHECK-NEXT: Y[tx] = 1
# CHECK-NEXT: for i in parallel([256]):
import tilelang.language as T


@T.prim_func
def fill(X: T.Tensor((256,), T.int32), Y: T.Tensor((64,), T.int32), n: T.int32):
    with T.Kernel(1, threads=64):
        tx = T.get_thread_binding()
        if tx >= n:
            T.thread_return()
        Y[tx] = 1
        for i in T.Parallel(256):
            X[i] = 2
