# what: a persistent block prefetches the operands of its next tile, where each tile is a single step
# arch: sm_90a
# args: --limit num_sms=2
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((5, 100, 64), "float16"), B: T.Tensor((5, 64, 64), "float16"), C: T.Tensor((5, 100, 64), "float32")):
    with T.Kernel(2, 5, threads=128) as (row, z):
        a, b = T.alloc_shared((64, 64), "float16"), T.alloc_shared((64, 64), "float16")
        c = T.alloc_fragment((64, 64), "float32")
        T.copy(A[z, row * 64, 0], a)
        T.copy(B[z, 0, 0], b)
        T.copy(C[z, row * 64, 0], c)
        T.gemm(a, b, c)
        T.copy(c, C[z, row * 64, 0])


def expect(np, rng):
    a, b = (rng.integers(-2, 3, (5, rows, 64)).astype(np.float16) for rows in (100, 64))
    c = rng.integers(-9, 9, (5, 100, 64)).astype(np.float32)
    return {"A": a, "B": b, "C": c}, {"C": c + a.astype(np.float32) @ b.astype(np.float32)}
