# what: blocks that share a long loop each sum in tensor memory, with their loads by TMA or by threads
# arch: sm_100a
import tilelang.language as T


@T.macro
def product(A, B, C, K):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((128, 64), "float16")
        b = T.alloc_shared((32, 64), "float16")
        sums = T.alloc_fragment((128, 32), "float32")
        T.clear(sums)
        for k in T.Pipelined(T.ceildiv(K, 64), num_stages=2):
            T.copy(A[0, k * 64], a)
            T.copy(B[0, k * 64], b)
            T.gemm(a, b, sums, transpose_B=True)
        T.copy(sums, C)


@T.prim_func
def main(A: T.Tensor((128, 4096), "float16"), B: T.Tensor((32, 4096), "float16"), C: T.Tensor((128, 32), "float32"),
         Odd: T.Tensor((32, 4092), "float16"), D: T.Tensor((128, 32), "float32")):
    product(A, B, C, 4096)
    product(A, Odd, D, 4092)


def expect(np, rng):
    a, b = (rng.integers(-2, 3, (rows, 4096)).astype(np.float16) for rows in (128, 32))
    wide_a, wide_b = a.astype(np.float32), b.astype(np.float32)
    return {"A": a, "B": b, "Odd": b[:, :4092].copy()}, {
        "C": wide_a @ wide_b.T, "D": wide_a[:, :4092] @ wide_b[:, :4092].T}
