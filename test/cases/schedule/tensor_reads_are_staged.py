# what: a bias, a mask, a shifted table and two halves of a row are read between the GEMMs, past the tensors' edges
# tolerance: 2e-3
import tilelang.language as T


@T.prim_func
def main(Q: T.Tensor((120, 64), "float16"), K: T.Tensor((320, 64), "float16"), Bias: T.Tensor((120, 304), "float16"),
         Keep: T.Tensor((120, 304), "bool"), Near: T.Tensor((400,), "float32"), Pair: T.Tensor((120, 640), "float16"),
         Out: T.Tensor((120, 64), "float32")):
    with T.Kernel(2, threads=128) as block:
        q = T.alloc_shared((64, 64), "float16")
        k = T.alloc_shared((64, 64), "float16")
        score = T.alloc_fragment((64, 64), "float32")
        weight = T.alloc_shared((64, 64), "float16")
        out = T.alloc_fragment((64, 64), "float32")
        T.copy(Q[block * 64, 0], q)
        T.clear(out)
        for step in T.Pipelined(5, num_stages=2):
            T.copy(K[step * 64, 0], k)
            T.copy(Bias[block * 64, step * 64], score)
            T.gemm(q, k, score, transpose_B=True)
            for i, j in T.Parallel(64, 64):
                row, column = block * 64 + i, step * 64 + j
                score[i, j] += Near[101 + column - row] + Pair[row, step * 128 + j] - Pair[row, step * 128 + 64 + j]
                weight[i, j] = T.if_then_else(Keep[row, column], score[i, j], 0)
            T.gemm(weight, k, out)
        T.copy(out, Out[block * 64, 0])


def expect(np, rng):
    q, k, bias, pair = (rng.integers(-2, 3, shape).astype(np.float16)
                        for shape in ((120, 64), (320, 64), (120, 304), (120, 640)))
    keep = rng.integers(0, 2, (120, 304)).astype(bool)
    near = rng.integers(-3, 4, 400).astype(np.float32)
    at = 101 + np.arange(320) - np.arange(120)[:, None]
    halves = pair.reshape(120, 5, 2, 64).astype(np.float32)
    score = q.astype(np.float32) @ k.T + np.pad(bias, ((0, 0), (0, 16)))
    score += np.where((at >= 0) & (at < 400), near[at % 400], 0) + (halves[:, :, 0] - halves[:, :, 1]).reshape(120, 320)
    out = (score * np.pad(keep, ((0, 0), (0, 16)))) @ k.astype(np.float32)
    return {"Q": q, "K": k, "Bias": bias, "Keep": keep, "Near": near, "Pair": pair}, {"Out": out}
