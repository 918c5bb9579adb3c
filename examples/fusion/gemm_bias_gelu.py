# what: a linear layer with its bias and GELU applied to the sums while they are still in registers
# args: -D M=136 -D N=264 -D K=128
# tolerance: 5e-3
import math

import tilelang
import tilelang.language as T


def gelu(x):
    slope = math.sqrt(2 / math.pi)
    return x * (0.5 + 0.5 * T.tanh(x * (slope + slope * 0.044715 * (x * x))))


@tilelang.jit(pass_configs={"tl.enable_fast_math": True})
def gemm_bias_gelu(M, N, K, dtype="bfloat16", block_m=128, block_n=256, block_k=64, stages=4, threads=256):
    @T.prim_func
    def kernel(X: T.Tensor((M, K), dtype), W: T.Tensor((N, K), dtype), Bias: T.Tensor((N,), dtype),
               Y: T.Tensor((M, N), dtype)):
        with T.Kernel(T.ceildiv(N, block_n), T.ceildiv(M, block_m), threads=threads) as (col, row):
            x = T.alloc_shared((block_m, block_k), dtype)
            w = T.alloc_shared((block_n, block_k), dtype)
            bias = T.alloc_shared((block_n,), dtype)
            total = T.alloc_fragment((block_m, block_n), "float32")
            T.copy(Bias[col * block_n], bias)
            T.clear(total)
            for step in T.Pipelined(T.ceildiv(K, block_k), num_stages=stages):
                T.copy(X[row * block_m, step * block_k], x)
                T.copy(W[col * block_n, step * block_k], w)
                T.gemm(x, w, total, transpose_B=True)
            for i, j in T.Parallel(block_m, block_n):
                total[i, j] = gelu(total[i, j] + bias[j])
            T.copy(total, Y[row * block_m, col * block_n])

    return kernel


def expect(np, rng):
    x, w, bias = (rng.integers(-8, 9, shape).astype(np.float32) / 16 for shape in ((136, 128), (264, 128), 264))
    z = x @ w.T + bias
    y = 0.5 * z * (1 + np.tanh((2 / np.pi) ** 0.5 * (z + 0.044715 * z**3)))
    return {"X": x, "W": w, "Bias": bias}, {"Y": y}
