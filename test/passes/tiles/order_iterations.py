# An axis that updates one element becomes serial, and an old value is read in a loop of its own.
# RUN: tirc-opt %s --through order-iterations | FileCheck %s
# CHECK: for i in parallel([32]):
# CHECK-NEXT: for j in range(8):
# CHECK-NEXT: S[i] = S[i] + A[i, j]
# CHECK: A_before[i_1, j_1] = A[i_1, 0]
# CHECK-NEXT: for i_1, j_1 in parallel([32, 8]):
# CHECK-NEXT: A[i_1, j_1] = A[i_1, j_1] / A_before[i_1, j_1]
import tilelang.language as T


@T.prim_func
def rows(A: T.Tensor((32, 8), T.float32), S: T.Tensor((32,), T.float32)):
    with T.Kernel(1, threads=32):
        for i, j in T.Parallel(32, 8):
            S[i] += A[i, j]
        for i, j in T.Parallel(32, 8):
            A[i, j] /= A[i, 0]
