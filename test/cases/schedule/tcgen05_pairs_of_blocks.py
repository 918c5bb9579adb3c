# what: pairs of persistent blocks share B, over ragged edges, and finish one tile's sums while the next are made
# arch: sm_100a sm_103a
# args: --keep-tiles --limit num_sms=2
import tilelang.language as T

M, N, K = 500, 312, 88


@T.prim_func
def main(A: T.Tensor((M, K), "float16"), B: T.Tensor((K, N), "float16"), Bias: T.Tensor((N,), "float32"),
         C: T.Tensor((M, N), "float16")):
    with T.Kernel(T.ceildiv(N, 64), T.ceildiv(M, 128), threads=256) as (column, row):
        a = T.alloc_shared((128, 32), "float16")
        b = T.alloc_shared((32, 64), "float16")
        sums = T.alloc_fragment((128, 64), "float32")
        T.clear(sums)
        for k in T.Pipelined(T.ceildiv(K, 32), num_stages=3):
            T.copy(A[row * 128, k * 32], a)
            T.copy(B[k * 32, column * 64], b)
            T.gemm(a, b, sums)
        for i, j in T.Parallel(128, 64):
            sums[i, j] = T.max(sums[i, j] + Bias[column * 64 + j], 0)
        T.copy(sums, C[row * 128, column * 64])


def expect(np, rng):
    a, b = (rng.integers(-3, 4, shape).astype(np.float16) for shape in ((500, 88), (88, 312)))
    bias = rng.integers(-9, 9, 312).astype(np.float32)
    c = np.maximum(a.astype(np.float32) @ b.astype(np.float32) + bias, 0)
    return {"A": a, "B": b, "Bias": bias}, {"C": c.astype(np.float16)}
