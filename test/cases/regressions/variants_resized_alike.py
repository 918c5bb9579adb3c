# what: a kernel and its fallback that are resized to the same tiles keep a tile each
import tilelang.language as T

N = T.dynamic("n")


@T.prim_func
def main(X: T.Tensor((8, N), "int32"), A: T.Tensor((16, 128), "int32"), B: T.Tensor((16, 128), "float16")):
    with T.Kernel(2, threads=32) as bx:
        x = T.alloc_shared((8, 128), "int32")
        T.copy(X[0, 0], x)
        for i, j in T.Parallel(8, 128):
            A[bx * 8 + i, j] = T.cast(x[i, j], "int64")
        T.copy(x, B[bx * 8, 0])


def expect(np, rng):
    x = rng.integers(-99, 99, (8, 131)).astype(np.int32)
    both = np.tile(x[:, :128], (2, 1))
    return {"X": x}, {"A": both, "B": both.astype(np.float16)}
