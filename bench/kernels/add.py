"""A kernel that takes no time, in each of the ways that Python can call one."""

import tilelang
import tilelang.language as T


def add(n):
    @T.prim_func
    def kernel(A: T.Tensor((n,), "float32"), B: T.Tensor((n,), "float32"), C: T.Tensor((n,), "float32")):
        with T.Kernel(1, threads=128):
            for i in T.Parallel(n):
                C[i] = A[i] + B[i]

    return kernel


@tilelang.jit
def eager_add(A, B):
    n = T.const("n")
    A: T.Tensor[(n,), T.float32]
    B: T.Tensor[(n,), T.float32]
    C = T.empty((n,), T.float32)
    with T.Kernel(1, threads=128):
        for i in T.Parallel(n):
            C[i] = A[i] + B[i]
    return C
