# what: the fast functions take no integer
# error: TypeError: T.__cos takes a float
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((32,), "int32"), B: T.Tensor((32,), "float32")):
    with T.Kernel(1, threads=32):
        for i in T.Parallel(32):
            B[i] = T.__cos(A[i])  # <- here
