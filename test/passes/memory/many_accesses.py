# Thousands of accesses that each keep to their own thread need no barrier, and little time.
# RUN: tirc-opt %s --through insert-barriers | FileCheck %s
# CHECK-NOT: barrier
# CHECK: named_barrier(0, 128)
# CHECK-NEXT: Out[
import tilelang.language as T


def update_rows(tile, A, t):
    for step in range(2000):
        add(tile, A, t, step)


@T.macro
def add(tile, A, t, step):
    tile[step % 64, t] += A[step % 1024, t]


@T.prim_func
def main(A: T.Tensor((1024, 128), T.float32), Out: T.Tensor((128,), T.float32)):
    with T.Kernel(1, threads=128):
        tile = T.alloc_shared((64, 128), T.float32)
        t = T.get_thread_binding()
        update_rows(tile, A, t)
        Out[t] = tile[0, 127 - t]
