# RUN: tirc check %s --entry careless --arch sm_80 2>&1 | FileCheck %s
# RUN: tirc check %s --entry careful --arch sm_80 2>&1 | count 0
import tilelang.language as T

Matrix = T.Tensor((32, 32), T.int32)


@T.prim_func
def careless(A: Matrix, B: Matrix):
    with T.Kernel(1, threads=128):
        if T.get_thread_binding() >= 100:
            T.thread_return()
        # CHECK: :[[@LINE+2]]:{{.*}} warning: all threads of a set take part in this statement
        # CHECK: :[[@LINE-2]]:{{.*}} note: some may return here
        for i, j in T.Parallel(32, 32):
            # CHECK: :[[@LINE+1]]:{{.*}} warning: the iterations over 'j' run in parallel, yet each updates the same element of 'B'
            B[i, 0] += A[i, j]


@T.prim_func
def careful(A: Matrix, B: Matrix):
    with T.Kernel(2, threads=128) as block:
        if block == 1:
            T.thread_return()
        for i, j in T.Parallel(32, 32):
            column = A[0, j]
            B[i, column] += 1
        for i, j in T.Parallel(32, 32):
            if j == i:
                B[i, 0] += A[i, j]
        if T.get_thread_binding() >= 64:
            T.thread_return()
        if T.get_thread_binding() < 64:
            T.copy(A, B)
