# what: without guards, a loop that loads past the end of a row is no copy, which would give zeros there
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((65, 32), "float16"), B: T.Tensor((64, 64), "float16"), C: T.Tensor((64, 64), "float32")):
    T.annotate_pass_configs({"tl.disable_safe_memory_legalize": True})
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((64, 64), "float16")
        b = T.alloc_shared((64, 64), "float16")
        c = T.alloc_fragment((64, 64), "float32")
        for i, j in T.Parallel(64, 64):
            a[i, j] = A[i, j]
        T.copy(B, b)
        T.gemm(a, b, c, transpose_B=True, clear_accum=True)
        T.copy(c, C)


def expect(np, rng):
    a, b = (rng.integers(-2, 3, shape).astype(np.float16) for shape in [(65, 32), (64, 64)])
    return {"A": a, "B": b}, {"C": np.hstack([a[:-1], a[1:]]).astype(np.float32) @ b.T}
