# what: one function for every row count takes another tiling for each, with a bias in its epilogue
# args: --limit num_sms=12
# arch: sm_80 sm_90a sm_100a sm_120a
import tilelang.language as T

M, N, K = T.dynamic("m"), 272, 1048


@T.prim_func
def main(A: T.Tensor((M, K), "float16"), W: T.Tensor((N, K), "float16"), Bias: T.Tensor((N,), "float32"),
         C: T.Tensor((M, N), "float32")):
    with T.Kernel(T.ceildiv(N, 128), T.ceildiv(M, 128), threads=128) as (bx, by):
        a = T.alloc_shared((128, 32), "float16")
        w = T.alloc_shared((128, 32), "float16")
        c = T.alloc_fragment((128, 128), "float32")
        T.clear(c)
        for k in T.Pipelined(T.ceildiv(K, 32), num_stages=3):
            T.copy(A[by * 128, k * 32], a)
            T.copy(W[bx * 128, k * 32], w)
            T.gemm(a, w, c, transpose_B=True)
        for i, j in T.Parallel(128, 128):
            C[by * 128 + i, bx * 128 + j] = T.max(c[i, j] + Bias[bx * 128 + j], 0) + (by * 128 + i)


def expect(np, rng):
    a, w = (rng.integers(-2, 3, shape).astype(np.float16) for shape in [(75, 1048), (272, 1048)])
    bias = rng.integers(-9, 9, 272).astype(np.float32)
    c = np.maximum(a.astype(np.float32) @ w.T + bias, 0) + np.arange(75, dtype=np.float32)[:, None]
    return {"A": a, "W": w, "Bias": bias}, {"C": c}
