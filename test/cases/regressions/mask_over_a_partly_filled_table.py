# what: shared elements that a mask hides, and that nothing wrote, become no address and no branch
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((64, 64), "float16"), G: T.Tensor((64,), "float32"), C: T.Tensor((64, 64), "float32"),
         n: T.int32):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((64, 64), "float16")
        gains = T.alloc_shared((64,), "float32")
        places = T.alloc_shared((64,), "int32")
        c = T.alloc_fragment((64, 64), "float32")
        T.copy(A, a)
        T.gemm(a, a, c, clear_accum=True)
        for i in T.Parallel(64):
            if i < n:
                gains[i] = G[i]
                places[i] = n - 1 - i
        for i, j in T.Parallel(64, 64):
            if j < n:
                c[i, j] += gains[places[j] % 64]
        for i, j in T.Parallel(64, 64):
            if j < n:
                c[i, j] += T.if_then_else(places[j] > 8, gains[j], 0)
        T.copy(c, C)


def expect(np, rng):
    a = rng.integers(-2, 3, (64, 64)).astype(np.float16)
    g = rng.integers(-9, 9, 64).astype(np.float32)
    c = a.astype(np.float32) @ a.astype(np.float32)
    c[:, :40] += g[39::-1] + np.where(39 - np.arange(40) > 8, g[:40], 0)
    return {"A": a, "G": g, "n": 40}, {"C": c}
