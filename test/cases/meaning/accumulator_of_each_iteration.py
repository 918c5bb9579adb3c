# what: An accumulator that is allocated in a loop starts at zero in each iteration, even where the loop's GEMMs overlap.
import tilelang.language as T


@T.prim_func
def chain(
    Q: T.Tensor((128, 64), "float16"),
    K: T.Tensor((256, 64), "float16"),
    V: T.Tensor((256, 64), "float16"),
    Out: T.Tensor((128, 64), "float32"),
):
    with T.Kernel(1, threads=256):
        q = T.alloc_shared((128, 64), "float16")
        k = T.alloc_shared((64, 64), "float16")
        v = T.alloc_shared((64, 64), "float16")
        out = T.alloc_fragment((128, 64), "float32")
        T.copy(Q, q)
        for step in T.Pipelined(4, num_stages=2):
            score = T.alloc_fragment((128, 64), "float32")
            weight = T.alloc_fragment((128, 64), "float16")
            T.copy(K[step * 64, 0], k)
            T.gemm(q, k, score, transpose_B=True, policy=T.GemmWarpPolicy.FullRow)
            T.copy(score, weight)
            T.copy(V[step * 64, 0], v)
            T.gemm(weight, v, out, policy=T.GemmWarpPolicy.FullRow)
        T.copy(out, Out)


def expect(np, rng):
    q, k, v = (rng.integers(-2, 3, (rows, 64)).astype(np.float32) for rows in (128, 256, 256))
    inputs = {"Q": q.astype(np.float16), "K": k.astype(np.float16), "V": v.astype(np.float16)}
    return inputs, {"Out": q @ k.T @ v}
