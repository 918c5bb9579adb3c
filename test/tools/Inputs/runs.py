import tilelang
import tilelang.language as T

m, n = T.dynamic("m"), T.dynamic("n")


@tilelang.jit
def copy(dtype):
    @T.prim_func
    def kernel(A: T.Tensor((m, 3), dtype), B: T.Tensor((m, 3), dtype)):
        with T.Kernel(m, threads=32) as row:
            for j in T.Parallel(3):
                B[row, j] = A[row, j]

    return kernel


@T.prim_func
def add_head(Both: T.Tensor((m + n,), "float32"), Head: T.Tensor((m,), "float32"),
             Tail: T.Tensor((n,), "float32"), weight: T.float32):
    with T.Kernel(m, threads=1) as i:
        Both[i] += Head[i] * weight


@T.prim_func
def collide(A: T.Tensor((64,), "int32"), B: T.Tensor((1,), "int32")):
    with T.Kernel(64, threads=1) as i:
        B[0] = A[i]
