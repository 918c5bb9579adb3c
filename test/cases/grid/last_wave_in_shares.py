# what: the tiles of a ragged last wave are split, each tile's epilogue runs once, and a maximum keeps its first value
# arch: sm_80 sm_90a sm_100a sm_120a
# args: --keep-tiles --limit num_sms=8
import tilelang.language as T

M, N, K = 100, 320, 8192


@T.prim_func
def main(A: T.Tensor((M, K), "float16"), B: T.Tensor((N, K), "float16"), C: T.Tensor((M, N), "float32"),
         Peaks: T.Tensor((5, M), "float16")):
    with T.Kernel(T.ceildiv(N, 64), T.ceildiv(M, 64), threads=128) as (bx, by):
        a = T.alloc_shared((64, 64), "float16")
        b = T.alloc_shared((64, 64), "float16")
        c = T.alloc_fragment((64, 64), "float32")
        peaks = T.alloc_fragment((64,), "float16")
        T.fill(c, 1)
        T.fill(peaks, bx)
        for k in T.Pipelined(K // 64, num_stages=3):
            T.copy(A[by * 64, k * 64], a)
            T.copy(B[bx * 64, k * 64], b)
            T.gemm(a, b, c, transpose_B=True)
            T.reduce_max(a, peaks, dim=1, clear=False)
        for i, j in T.Parallel(64, 64):
            C[by * 64 + i, bx * 64 + j] += T.max(c[i, j], 0)
        T.copy(peaks, Peaks[bx, by * 64])


def expect(np, rng):
    a, b = (rng.integers(-1, 2, (rows, 8192)).astype(np.float16) for rows in (100, 320))
    a[np.arange(100), rng.integers(0, 8192, 100)] = rng.integers(1, 9, 100)
    c = rng.integers(-9, 9, (100, 320)).astype(np.float32)
    return ({"A": a, "B": b, "C": c},
            {"C": c + np.maximum(1 + a.astype(np.float32) @ b.T.astype(np.float32), 0),
             "Peaks": np.maximum(a.max(1), np.arange(5, dtype=np.float16)[:, None])})
