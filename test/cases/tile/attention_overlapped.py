# what: causal attention in a persistent grid, with several warpgroups whose products overlap their softmax
# args: -I ../../bench/kernels --entry causal --limit num_sms=2
# tolerance: 3e-3
from attention import attention


def causal():
    return attention(batch=1, heads=3, seq=384, dim=64, causal=True, block_q=192, block_kv=64, threads=384)


def expect(np, rng):
    q, k, v = rng.standard_normal((3, 1, 3, 384, 64)).astype(np.float16)
    score = q.astype(np.float64) @ k.astype(np.float64).swapaxes(2, 3) / 8
    score = np.where(np.tri(384, dtype=bool), score, -np.inf)
    weight = np.exp(score - score.max(axis=3, keepdims=True))
    out = weight / weight.sum(axis=3, keepdims=True) @ v.astype(np.float64)
    return {"Q": q, "K": k, "V": v}, {"Out": out.astype(np.float16)}
