# what: without clusters, the shares of a loop meet in a workspace whose size follows the call's
# arch: sm_80 sm_89
# args: --limit num_sms=32
import tilelang.language as T

M, K = T.dynamic("m"), 16384


@T.prim_func
def main(A: T.Tensor((M, K), "float16"), B: T.Tensor((32, K), "float16"), Bias: T.Tensor((32,), "float32"),
         C: T.Tensor((M, 32), "float32")):
    with T.Kernel(1, T.ceildiv(M, 32), threads=128) as (bx, by):
        a = T.alloc_shared((32, 64), "float16")
        b = T.alloc_shared((32, 64), "float16")
        c = T.alloc_fragment((32, 32), "float32")
        T.fill(c, 7)
        for k in T.Pipelined(K // 64, num_stages=3):
            T.copy(A[by * 32, k * 64], a)
            T.copy(B[0, k * 64], b)
            T.gemm(a, b, c, transpose_B=True, clear_accum=k == 0)
        for i, j in T.Parallel(32, 32):
            C[by * 32 + i, j] = c[i, j] + Bias[j]


def expect(np, rng):
    a, b = (rng.integers(-1, 2, (rows, 16384)).astype(np.float16) for rows in (45, 32))
    bias = rng.integers(-9, 9, 32).astype(np.float32)
    return {"A": a, "B": b, "Bias": bias}, {"C": a.astype(np.float32) @ b.T.astype(np.float32) + bias}
