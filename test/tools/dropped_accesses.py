# RUN: tirc run %s --arch sm_80 --device sim --warn-dropped 2>&1 | sort | FileCheck %s --implicit-check-not=warning
# RUN: tirc run %s --arch sm_80 --device sim 2>&1 | not grep dropped
import tilelang.language as T


@T.prim_func
def shift(A: T.Tensor((4, 64), T.int32), B: T.Tensor((4, 64), T.int32), Sums: T.Tensor((3,), T.int32)):
    with T.Kernel(4, threads=64) as row:
        tx = T.get_thread_binding()
        # CHECK: :[[@LINE+1]]: warning: a bounds guard dropped a load from 'A' at [{{.}}, 64],
        value = A[row, tx + 1]
        # CHECK-SAME: outside its shape [4, 64], in thread 63
        # CHECK: :[[@LINE+1]]: warning: a bounds guard dropped a store to 'B' at [4, {{[0-9]+}}]
        B[row + 1, tx] = value
        # CHECK: :[[@LINE+1]]: warning: a bounds guard dropped an atomic on 'Sums' at [3], outside its shape [3]
        T.atomic_add(Sums[row], value)
        # This has a guard too, which drops nothing.
        T.atomic_add(Sums[T.min(A[row, 0] * 0 + row * row % 4, 3)], 1)
