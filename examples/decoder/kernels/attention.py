"""Causal attention with grouped keys and values, read where the QKV product left them."""

import math

import tilelang
import tilelang.language as T

DTYPE = "bfloat16"
BY_ROWS = T.GemmWarpPolicy.FullRow


@tilelang.jit(pass_configs={"tl.enable_fast_math": True})
def attention(heads, kv_heads, dim, block=128):
    tokens = T.dynamic("tokens")
    to_log2 = math.log2(math.e) / math.sqrt(dim)

    @T.prim_func
    def kernel(QKV: T.Tensor((tokens, (heads + 2 * kv_heads) * dim), DTYPE),
               Out: T.Tensor((tokens, heads * dim), DTYPE)):
        with T.Kernel(heads, T.ceildiv(tokens, block), threads=256) as (head, turn):
            q = T.alloc_shared((block, dim), DTYPE)
            k = T.alloc_shared((block, dim), DTYPE)
            v = T.alloc_shared((block, dim), DTYPE)
            score = T.alloc_fragment((block, block), "float32")
            weight = T.alloc_fragment((block, block), DTYPE)
            out = T.alloc_fragment((block, dim), "float32")
            peak, top, decay, mass, added = (T.alloc_fragment((block,), "float32") for _ in range(5))

            tile = T.ceildiv(tokens, block) - 1 - turn  # The longest rows start first.
            key_head = heads + head // (heads // kv_heads)
            T.copy(QKV[tile * block, head * dim], q)
            T.clear(out)
            T.clear(mass)
            T.fill(peak, -T.infinity("float32"))
            for step in T.Pipelined(tile + 1, num_stages=2):
                T.copy(QKV[step * block, key_head * dim], k)
                T.gemm(q, k, score, transpose_B=True, clear_accum=True, policy=BY_ROWS)
                for i, j in T.Parallel(block, block):
                    score[i, j] = T.if_then_else(step * block + j <= tile * block + i, score[i, j],
                                                 -T.infinity("float32"))
                T.reduce_max(score, top, dim=1)
                for i in T.Parallel(block):
                    top[i] = T.max(top[i], peak[i])
                    decay[i] = T.exp2((peak[i] - top[i]) * to_log2)
                    peak[i] = top[i]
                for i, j in T.Parallel(block, block):
                    score[i, j] = T.exp2(score[i, j] * to_log2 - peak[i] * to_log2)
                T.reduce_sum(score, added, dim=1)
                for i in T.Parallel(block):
                    mass[i] = mass[i] * decay[i] + added[i]
                for i, j in T.Parallel(block, dim):
                    out[i, j] *= decay[i]
                T.copy(score, weight)
                T.copy(QKV[step * block, (key_head + kv_heads) * dim], v)
                T.gemm(weight, v, out, policy=BY_ROWS)
            for i, j in T.Parallel(block, dim):
                out[i, j] /= mass[i]
            T.copy(out, Out[tile * block, head * dim])

    return kernel
