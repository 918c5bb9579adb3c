# what: tiles that overwrite their own results do not overlap their neighbours
# arch: sm_90a
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((200, 128), "float16"), B: T.Tensor((136, 128), "float16"), C: T.Tensor((200, 136), "float32")):
    with T.Kernel(2, 2, threads=128) as (bx, by):
        a = T.alloc_shared((128, 64), "float16")
        b = T.alloc_shared((128, 64), "float16")
        c = T.alloc_fragment((128, 128), "float32")
        T.clear(c)
        for k in T.Pipelined(2, num_stages=3):
            T.copy(A[by * 128, k * 64], a)
            T.copy(B[bx * 128, k * 64], b)
            T.gemm(a, b, c, transpose_B=True)
        T.copy(c, C[by * 128, bx * 128])
        for i, j in T.Parallel(128, 128):
            if c[i, j] < 0:
                C[by * 128 + i, bx * 128 + j] = 0


def expect(np, rng):
    a, b = (rng.integers(-2, 3, (rows, 128)).astype(np.float16) for rows in (200, 136))
    return {"A": a, "B": b}, {"C": np.maximum(a.astype(np.float32) @ b.T, 0)}
