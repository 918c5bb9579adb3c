# The two tiles fit only by turns, so they move into the loop.
# RUN: tirc-opt %s --limit max_shared_memory_per_block=6000 --through sink-shared-tiles | FileCheck %s
# CHECK: for k in range(4
# CHECK-NEXT: second = allocate
# CHECK-NEXT: first = allocate
import tilelang.language as T


@T.prim_func
def mirror(X: T.Tensor((4, 1024), T.float32), Y: T.Tensor((4, 1024), T.float32), Z: T.Tensor((4, 1024), T.float32)):
    with T.Kernel(1, threads=128):
        first = T.alloc_shared((1024,), T.float32)
        second = T.alloc_shared((1024,), T.float32)
        for k in T.serial(4):
            T.copy(X[k, :], first)
            for i in T.Parallel(1024):
                Y[k, i] = first[1023 - i]
            T.copy(X[3 - k, :], second)
            for i in T.Parallel(1024):
                Z[k, i] = second[1023 - i]
