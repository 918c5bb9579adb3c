# what: one warpgroup gathers the tile that two consume
# arch: sm_90a
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((300, 256), "float16"), Rows: T.Tensor((128,), "int32"), B: T.Tensor((256, 64), "float16"),
         C: T.Tensor((128, 64), "float32")):
    with T.Kernel(1, threads=256):
        a = T.alloc_shared((128, 64), "float16")
        b = T.alloc_shared((64, 64), "float16")
        c = T.alloc_fragment((128, 64), "float32")
        T.clear(c)
        for k in T.Pipelined(4, num_stages=3):
            for i, j in T.Parallel(128, 64):
                a[i, j] = A[Rows[i], k * 64 + j]
            T.copy(B[k * 64, 0], b)
            T.gemm(a, b, c)
        T.copy(c, C)


def expect(np, rng):
    a, b = (rng.integers(-2, 3, shape).astype(np.float16) for shape in [(300, 256), (256, 64)])
    rows = rng.integers(0, 300, 128).astype(np.int32)
    return {"A": a, "Rows": rows, "B": b}, {"C": a[rows].astype(np.float32) @ b}
