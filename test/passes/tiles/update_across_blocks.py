# Only the element that does not follow from the block's number needs an atomic.
# RUN: tirc-opt %s --through update-across-blocks | FileCheck %s
# CHECK: Rows[bx] = Rows[bx] + 1
# CHECK: atomic_add(address(Total[0]), 1
# CHECK: Total[1] = Total[1] + 1
import tilelang.language as T


@T.prim_func
def count(Rows: T.Tensor((8,), T.int32), Total: T.Tensor((2,), T.int32)):
    with T.Kernel(8, threads=64) as bx:
        Rows[bx] += 1
        Total[0] += 1
        if bx == 0:
            Total[1] += 1
