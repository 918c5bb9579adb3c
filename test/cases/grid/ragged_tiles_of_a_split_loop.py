# what: no two blocks store different roundings of one sum
# arch: sm_80 sm_90a
# tolerance: 1e-3
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((80, 4096), "float16"), B: T.Tensor((40, 4096), "float16"), C: T.Tensor((80, 40), "float32")):
    with T.Kernel(1, 2, threads=128) as (bx, by):
        a = T.alloc_shared((64, 64), "float16")
        b = T.alloc_shared((64, 64), "float16")
        c = T.alloc_fragment((64, 64), "float32")
        T.clear(c)
        for k in T.Pipelined(64, num_stages=3):
            T.copy(A[by * 64, k * 64], a)
            T.copy(B[bx * 64, k * 64], b)
            T.gemm(a, b, c, transpose_B=True)
        T.copy(c, C[by * 64, bx * 64])


def expect(np, rng):
    a, b = (rng.standard_normal((rows, 4096)).astype(np.float16) for rows in (80, 40))
    return {"A": a, "B": b}, {"C": a.astype(np.float32) @ b.T}
