# what: blocks share a loop that carries a sum and a maximum, and has no GEMM
# arch: sm_80 sm_90a
import tilelang.language as T

M, N = 3001, 72


@T.prim_func
def main(X: T.Tensor((M, N), "float32"), Sums: T.Tensor((N,), "float32"), Maxima: T.Tensor((N,), "float32")):
    with T.Kernel(T.ceildiv(N, 64), threads=128) as bx:
        x = T.alloc_fragment((32, 64), "float32")
        sums = T.alloc_fragment((64,), "float32")
        maxima = T.alloc_fragment((64,), "float32")
        T.fill(sums, 5)
        T.fill(maxima, 990)
        for step in T.serial(T.ceildiv(M, 32)):
            T.copy(X[step * 32, bx * 64], x)
            T.reduce_sum(x, sums, dim=0, clear=False)
            T.reduce_max(x, maxima, dim=0, clear=False)
        T.copy(sums, Sums[bx * 64])
        T.copy(maxima, Maxima[bx * 64])


def expect(np, rng):
    x = rng.integers(-1000, 993, (3001, 72)).astype(np.float32)
    return {"X": x}, {"Sums": x.sum(0) + 5, "Maxima": np.maximum(x.max(0), 990)}
