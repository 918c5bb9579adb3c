# what: masked arms read a shared vector: in range, where a masked-out value overflows, and in range only where the mask holds
# tolerance: 1e-4
import tilelang.language as T


@T.prim_func
def main(Q: T.Tensor((64, 64), "float16"), G: T.Tensor((64,), "float32"), Out: T.Tensor((64, 64), "float32")):
    with T.Kernel(1, threads=128):
        q = T.alloc_shared((64, 64), "float16")
        g = T.alloc_shared((64,), "float32")
        score = T.alloc_fragment((64, 64), "float32")
        T.copy(Q, q)
        T.copy(G, g)
        T.gemm(q, q, score, transpose_B=True, clear_accum=True)
        for i, j in T.Parallel(64, 64):
            if i >= j:
                score[i, j] *= T.exp(g[i] - g[j])
            else:
                score[i, j] = 0
        for i, j in T.Parallel(64, 64):
            score[i, j] += T.if_then_else(i >= j, g[i - j] * 2, 0)
        T.copy(score, Out)


def expect(np, rng):
    q, g = rng.integers(-2, 3, (64, 64)).astype(np.float16), np.arange(64, dtype=np.float32) * -3
    lag = np.maximum(np.arange(64)[:, None] - np.arange(64), 0)
    return {"Q": q, "G": g}, {"Out": np.tril(q.astype(np.float32) @ q.T * np.exp(g[lag]) + g[lag] * 2)}
