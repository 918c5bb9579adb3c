# The launch's bounds decide the branch and the divisions, and the buffer of the dead arm goes.
# RUN: tirc-opt %s --through simplify | FileCheck %s
# CHECK: with kernel
# CHECK-NEXT: Y[bx * 64 + tx] = X[tx]
# CHECK-NOT: unused
import tilelang.language as T


@T.prim_func
def copy(X: T.Tensor((256,), T.int32), Y: T.Tensor((256,), T.int32)):
    with T.Kernel(4, threads=64) as bx:
        unused = T.alloc_shared((64,), T.int32)
        tx = T.get_thread_binding()
        if tx < 64:
            Y[(bx * 64 + tx) // 64 * 64 + tx] = X[(bx * 64 + tx) % 64]
        else:
            unused[tx] = 0
