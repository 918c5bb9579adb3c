# what: attention for one new token with grouped heads; blocks split the cache, and a second kernel joins their parts
# args: -D batch=1 -D kv_heads=2 -D group=4 -D seq=512 -D dim=64
# tolerance: 5e-3
import math

import tilelang
import tilelang.language as T


@tilelang.jit(pass_configs={"tl.enable_fast_math": True})
def decode_attention(batch, kv_heads, group, seq, dim, dtype="bfloat16",
                     splits=2, block_q=64, block_kv=128, stages=3, threads=128):
    assert seq % (splits * block_kv) == 0 and group <= block_q
    queries, cache = (batch, kv_heads, group, dim), (batch, kv_heads, seq, dim)
    steps = seq // splits // block_kv
    to_log2 = math.log2(math.e) / math.sqrt(dim)
    by_rows = T.GemmWarpPolicy.FullRow

    @T.prim_func
    def kernel(Q: T.Tensor(queries, dtype), K: T.Tensor(cache, dtype), V: T.Tensor(cache, dtype),
               Out: T.Tensor(queries, dtype)):
        Part = T.alloc_global((batch, kv_heads, splits, group, dim), "float32")
        LogMass = T.alloc_global((batch, kv_heads, splits, group), "float32")

        # The heads of a group are the rows of one tile. Rows past the group load as zero, and are not stored.
        with T.Kernel(splits, kv_heads, batch, threads=threads) as (split, h, b):
            q = T.alloc_shared((block_q, dim), dtype)
            k = T.alloc_shared((block_kv, dim), dtype)
            v = T.alloc_shared((block_kv, dim), dtype)
            score = T.alloc_fragment((block_q, block_kv), "float32")
            weight = T.alloc_fragment((block_q, block_kv), dtype)
            out = T.alloc_fragment((block_q, dim), "float32")
            peak = T.alloc_fragment((block_q,), "float32")
            new_peak = T.alloc_fragment((block_q,), "float32")
            decay = T.alloc_fragment((block_q,), "float32")
            mass = T.alloc_fragment((block_q,), "float32")
            new_mass = T.alloc_fragment((block_q,), "float32")

            T.copy(Q[b, h, 0:block_q, :], q)
            T.clear(out)
            T.clear(mass)
            T.fill(peak, -T.infinity("float32"))
            for step in T.Pipelined(steps, num_stages=stages):
                first = (split * steps + step) * block_kv
                T.copy(K[b, h, first:first + block_kv, :], k)
                T.gemm(q, k, score, transpose_B=True, clear_accum=True, policy=by_rows)
                T.reduce_max(score, new_peak, dim=1)
                for i in T.Parallel(block_q):
                    new_peak[i] = T.max(new_peak[i] * to_log2, peak[i])
                    decay[i] = T.exp2(peak[i] - new_peak[i])
                    peak[i] = new_peak[i]
                for i, j in T.Parallel(block_q, block_kv):
                    score[i, j] = T.exp2(score[i, j] * to_log2 - peak[i])
                T.reduce_sum(score, new_mass, dim=1)
                for i in T.Parallel(block_q):
                    mass[i] = mass[i] * decay[i] + new_mass[i]
                for i, j in T.Parallel(block_q, dim):
                    out[i, j] *= decay[i]
                T.copy(score, weight)
                T.copy(V[b, h, first:first + block_kv, :], v)
                T.gemm(weight, v, out, policy=by_rows)
            for i, j in T.Parallel(block_q, dim):
                Part[b, h, split, i, j] = out[i, j] / mass[i]
            for i in T.Parallel(block_q):
                LogMass[b, h, split, i] = peak[i] + T.log2(mass[i])

        with T.Kernel(group, kv_heads, batch, threads=dim) as (g, h, b):
            j = T.get_thread_binding()
            top = T.alloc_var("float32", init=-T.infinity("float32"))
            total = T.alloc_var("float32", init=0)
            shares = T.alloc_var("float32", init=0)
            for s in T.unroll(splits):
                top = T.max(top, LogMass[b, h, s, g])
            for s in T.unroll(splits):
                share = T.exp2(LogMass[b, h, s, g] - top)
                total += share * Part[b, h, s, g, j]
                shares += share
            Out[b, h, g, j] = total / shares

    return kernel


def expect(np, rng):
    q, k, v = (rng.integers(-32, 33, (1, 2, rows, 64)).astype(np.float32) / 16 for rows in (4, 512, 512))
    weight = np.exp(q @ k.swapaxes(2, 3) / 8)
    return {"Q": q, "K": k, "V": v}, {"Out": weight / weight.sum(axis=3, keepdims=True) @ v}
