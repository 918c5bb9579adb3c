# what: an operand that threads transpose into shared memory is stored as its tensor is, unless other code reads it
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((128, 64), "float32"), B: T.Tensor((40, 128), "float16"), C: T.Tensor((64, 64), "float32"),
         Corner: T.Tensor((64,), "float16")):
    with T.Kernel(1, threads=128):
        a, b, seen = (T.alloc_shared((64, 64), "float16") for _ in range(3))
        c = T.alloc_fragment((64, 64), "float32")
        T.clear(c)
        for step in T.Pipelined(2, num_stages=2):
            for m, k in T.Parallel(64, 64):
                a[m, k] = T.cast(A[64 * step + k, m], "float16")
            for k, n in T.Parallel(64, 64):
                depth = T.min(64 * step + k, 127)
                b[k, n] = T.if_then_else(n < 40 and depth < 128, B[n, depth], 0)
            T.gemm(a, b, c)
        for n, k in T.Parallel(64, 64):
            seen[k, n] = B[n, k]
        T.gemm(a[:, 32:64], seen[0:32, :], c)
        T.copy(seen[1, :], Corner)
        T.copy(c, C)


def expect(np, rng):
    a, b = rng.integers(-4, 5, (128, 64)).astype(np.float32), rng.integers(-4, 5, (40, 128)).astype(np.float16)
    wide = np.pad(b, ((0, 24), (0, 0))).T.astype(np.float32)
    return {"A": a, "B": b}, {"C": a.T @ wide + a[96:].T @ wide[:32], "Corner": wide[1].astype(np.float16)}
