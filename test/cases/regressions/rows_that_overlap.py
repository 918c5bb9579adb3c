# what: a pipelined product reads tensors whose rows overlap, or are all one row
import tilelang.language as T


@T.prim_func
def windows(
    A: T.StridedTensor((64, 256), (8, 1), T.float16),
    B: T.StridedTensor((64, 256), (0, 1), T.float16),
    C: T.Tensor((64, 64), T.float32),
):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((64, 64), T.float16)
        b = T.alloc_shared((64, 64), T.float16)
        sums = T.alloc_fragment((64, 64), T.float32)
        T.clear(sums)
        for k in T.Pipelined(4, num_stages=2):
            T.copy(A[0, k * 64], a)
            T.copy(B[0, k * 64], b)
            T.gemm(a, b, sums, transpose_B=True)
        T.copy(sums, C)


def expect(np, rng):
    signal, row = rng.integers(-2, 3, 760).astype(np.float16), rng.integers(-2, 3, 256).astype(np.float16)
    a, b = np.lib.stride_tricks.sliding_window_view(signal, 256)[::8], np.tile(row, (64, 1))
    return {"A": a, "B": b}, {"C": a.astype(np.float32) @ b.T.astype(np.float32)}
