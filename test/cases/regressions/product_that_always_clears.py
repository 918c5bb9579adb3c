# what: a pipelined product that clears its sums each time is awaited each time; otherwise it fails on a GPU
import tilelang.language as T


@T.prim_func
def last(A: T.Tensor((128, 192), T.float16), B: T.Tensor((32, 192), T.float16), C: T.Tensor((128, 32), T.float32)):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((128, 64), T.float16)
        b = T.alloc_shared((32, 64), T.float16)
        c = T.alloc_fragment((128, 32), T.float32)
        for k in T.Pipelined(3, num_stages=3):
            T.copy(A[0, k * 64], a)
            T.copy(B[0, k * 64], b)
            T.gemm(a, b, c, transpose_B=True, clear_accum=True)
        T.copy(c, C)


def expect(np, rng):
    a, b = (rng.integers(-2, 3, (rows, 192)).astype(np.float32) for rows in (128, 32))
    return {"A": a.astype(np.float16), "B": b.astype(np.float16)}, {"C": a[:, 128:] @ b[:, 128:].T}
