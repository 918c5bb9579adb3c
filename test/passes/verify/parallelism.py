# An axis is made serial, with a warning, only where its iterations update one element.
# RUN: tirc check %s --entry careless --arch sm_80 2>&1 | FileCheck %s
# RUN: tirc check %s --entry careful --arch sm_80 2>&1 | count 0
import tilelang.language as T

Matrix = T.Tensor((32, 32), T.int32)


@T.prim_func
def careless(A: Matrix, B: Matrix):
    with T.Kernel(1, threads=128):
        for i, j in T.Parallel(32, 32):
            # CHECK: :[[@LINE+1]]:{{.*}} warning: the iterations over 'j' update the same element of 'B', so they run one by one
            B[i, 0] += A[i, j]


@T.prim_func
def careful(A: Matrix, B: Matrix, offset: T.int32):
    with T.Kernel(2, threads=128):
        for i, j in T.Parallel(32, 32):
            column = A[0, j]
            B[i, column] += 1
        for i, j in T.Parallel(32, 32):
            if j == i:
                B[i, 0] += A[i, j]
        for i, j in T.Parallel(32, 32):
            if j == A[i, 0]:
                B[i, 0] += A[i, j]
        for i, j in T.Parallel(32, 16):
            low, high = B[i, j], B[i, j + 16]
            B[i, j], B[i, j + 16] = high, low
        for i, j in T.Parallel(32, 4):
            B[i, j + offset] = B[i, j]
        for k in T.serial(32):
            for i, j in T.Parallel(32, 32):
                if i > k:
                    B[i, j] -= B[k, j]
