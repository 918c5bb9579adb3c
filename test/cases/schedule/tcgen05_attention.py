# what: causal attention keeps its output in tensor memory between steps, and feeds the weights from there
# arch: sm_100a sm_103a
# args: --keep-tiles --limit num_sms=2
# tolerance: 2e-3
import tilelang.language as T


@T.prim_func
def main(Q: T.Tensor((384, 32), "float16"), K: T.Tensor((384, 32), "float16"), V: T.Tensor((384, 32), "float16"),
         Out: T.Tensor((384, 32), "float16")):
    with T.Kernel(3, threads=256) as block:
        q = T.alloc_shared((128, 32), "float16")
        keys = T.alloc_shared((64, 32), "float16")
        values = T.alloc_shared((64, 32), "float16")
        scores = T.alloc_fragment((128, 64), "float32")
        weights = T.alloc_fragment((128, 64), "float16")
        out = T.alloc_fragment((128, 32), "float32")
        top = T.alloc_fragment((128,), "float32")
        scale = T.alloc_fragment((128,), "float32")
        part = T.alloc_fragment((128,), "float32")
        total = T.alloc_fragment((128,), "float32")
        T.copy(Q[block * 128, 0], q)
        T.fill(top, -1e30)
        T.clear(out)
        T.clear(total)
        for k in T.Pipelined(2 * block + 2, num_stages=2):
            T.copy(K[k * 64, 0], keys)
            for i, j in T.Parallel(128, 64):
                scores[i, j] = T.if_then_else(k * 64 + j <= block * 128 + i, 0, -T.infinity("float32"))
            T.gemm(q, keys, scores, transpose_B=True)
            T.copy(top, scale)
            T.reduce_max(scores, top, dim=1, clear=False)
            for i in T.Parallel(128):
                scale[i] = T.exp(scale[i] - top[i])
            for i, j in T.Parallel(128, 64):
                scores[i, j] = T.exp(scores[i, j] - top[i])
            T.reduce_sum(scores, part, dim=1)
            for i in T.Parallel(128):
                total[i] = total[i] * scale[i] + part[i]
            T.copy(scores, weights)
            for i, j in T.Parallel(128, 32):
                out[i, j] *= scale[i]
            T.copy(V[k * 64, 0], values)
            T.gemm(weights, values, out)
        for i, j in T.Parallel(128, 32):
            Out[block * 128 + i, j] = out[i, j] / total[i]


def expect(np, rng):
    q, k, v = ((rng.standard_normal((384, 32)) / 2).astype(np.float16) for _ in range(3))
    weights = np.tril(np.exp(q.astype(np.float64) @ k.astype(np.float64).T))
    return {"Q": q, "K": k, "V": v}, {"Out": (weights @ v / weights.sum(1, keepdims=True)).astype(np.float16)}
