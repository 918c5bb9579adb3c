# what: Accumulators that are stored one after another overlap, and the later one wins.
# arch: sm_90a
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((4, 64, 64), "float16"), B: T.Tensor((64, 64), "float16"), C: T.Tensor((256, 64), "float16")):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((64, 64), "float16")
        b = T.alloc_shared((64, 64), "float16")
        c = T.alloc_fragment((64, 64), "float32")
        T.copy(B, b)
        for step in T.serial(4):
            T.copy(A[step, :, :], a)
            T.gemm(a, b, c, clear_accum=True)
            T.copy(c, C[step * 40:step * 40 + 64, :])


def expect(np, rng):
    a, b = (rng.integers(-2, 3, shape).astype(np.float16) for shape in [(4, 64, 64), (64, 64)])
    c = np.zeros((256, 64), np.float16)
    for step in range(4):
        c[step * 40:step * 40 + 64] = a[step].astype(np.float32) @ b.astype(np.float32)
    return {"A": a, "B": b, "C": c * 0}, {"C": c}
