# what: chained products do not hang where there is room for one stage and the second's operand is fetched first
# arch: sm_90a
# args: --limit max_shared_memory_per_block=28000
import tilelang.language as T


@T.prim_func
def chain(Q: T.Tensor((64, 64), T.float16), K: T.Tensor((192, 64), T.float16), V: T.Tensor((192, 64), T.float16),
          Out: T.Tensor((64, 64), T.float32)):
    with T.Kernel(1, threads=128):
        q = T.alloc_shared((64, 64), T.float16)
        k = T.alloc_shared((64, 64), T.float16)
        v = T.alloc_shared((64, 64), T.float16)
        score = T.alloc_fragment((64, 64), T.float32)
        weight = T.alloc_fragment((64, 64), T.float16)
        out = T.alloc_fragment((64, 64), T.float32)
        T.copy(Q, q)
        T.clear(out)
        for step in T.Pipelined(3, num_stages=1):
            T.copy(V[step * 64, 0], v)
            T.copy(K[step * 64, 0], k)
            T.gemm(q, k, score, transpose_B=True, clear_accum=True)
            T.copy(score, weight)
            T.gemm(weight, v, out)
        T.copy(out, Out)


def expect(np, rng):
    q, k, v = (rng.integers(-2, 3, (rows, 64)).astype(np.float16) for rows in (64, 192, 192))
    return {"Q": q, "K": k, "V": v}, {"Out": (q @ k.T).astype(np.float32) @ v}
