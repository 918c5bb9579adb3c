# What a factory asserts of a dynamic size, the stub checks and the passes rely on.
import tilelang
import tilelang.language as T


@tilelang.jit
def twice(n, tile=64):
    assert n % tile == 0 and n <= 4096, "n must be whole tiles"
    assert T.dynamic("unused") > 5

    @T.prim_func
    def kernel(A: T.Tensor((n,), "float32")):
        with T.Kernel(n // tile, threads=tile) as part:
            for i in T.Parallel(tile):
                A[part * tile + i] *= 2

    return kernel


# RUN: tirc run %s --device sim -D 'n=T.dynamic("n")' --in n=128
# RUN: not tirc run %s --device sim -D 'n=T.dynamic("n")' --in n=100 2>&1 | FileCheck %s
# RUN: not tirc run %s --device sim -D 'n=T.dynamic("n")' --in n=8192 2>&1 | FileCheck %s
# RUN: not tirc check %s -D n=100 2>&1 | FileCheck %s
# CHECK: n must be whole tiles
