import tilelang
import tilelang.language as T


@tilelang.jit
def axpy(n, piece=1024):
    @T.prim_func
    def kernel(a: T.float32, X: T.Tensor((n,), "float32"), Y: T.Tensor((n,), "float32")):
        with T.Kernel(T.ceildiv(n, piece), threads=256) as block:
            for i in T.Parallel(piece):
                Y[block * piece + i] += a * X[block * piece + i]

    return kernel
