# Another thread reads the element of A that B would overwrite. Only C's store has a barrier before it.
# RUN: tirc-opt %s --through check-in-place-order | FileCheck %s
# CHECK: B: tensor(float32, [128], apart_from=[0, 2])
# CHECK-NEXT: C: tensor(float32, [128], in_place_of=[0]
import tilelang.language as T


@T.prim_func
def swap(A: T.Tensor((128,), T.float32), B: T.Tensor((128,), T.float32), C: T.Tensor((128,), T.float32)):
    with T.Kernel(1, threads=128):
        tile = T.alloc_shared((128,), T.float32)
        tx = T.get_thread_binding()
        tile[tx] = A[tx]
        B[127 - tx] = 1
        C[tx] = tile[127 - tx]
