# what: A producer warpgroup gathers every row of a tile whose loop was laid out for 256 threads.
import tilelang.language as T

F16, F32 = "float16", "float32"


@T.prim_func
def main(A: T.Tensor((128, 128), F16), B: T.Tensor((100, 128), F16), Rows: T.Tensor((3, 32), "int32"),
         C: T.Tensor((128, 32), F32)):
    with T.Kernel(1, threads=256):
        a = T.alloc_shared((128, 128), F16)
        b = T.alloc_shared((32, 128), F16)
        c = T.alloc_fragment((128, 32), F32)
        T.copy(A, a)
        T.clear(c)
        for step in T.Pipelined(3, num_stages=2):
            for i, j in T.Parallel(32, 128):
                b[i, j] = B[Rows[step, i], j]
            T.gemm(a, b, c, transpose_B=True)
        T.copy(c, C)


def expect(np, rng):
    a, b = (rng.integers(-2, 3, (rows, 128)).astype(np.float16) for rows in (128, 100))
    rows = rng.integers(0, 100, (3, 32)).astype(np.int32)
    return {"A": a, "B": b, "Rows": rows}, {"C": a.astype(np.float32) @ b[rows].astype(np.float32).sum(0).T}
