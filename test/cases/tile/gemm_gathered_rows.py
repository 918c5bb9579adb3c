# what: a pipelined GEMM gathers rows by a loaded index, and a second loop and the epilogue reuse its tiles
# args: --limit num_sms=2
# tolerance: 2e-3
import tilelang.language as T


@T.prim_func
def gathered(
    A: T.Tensor((100, 192), T.float16),
    Row: T.Tensor((192,), T.int32),
    B: T.Tensor((192, 64), T.float16),
    D: T.Tensor((192, 64), T.float16),
    C: T.Tensor((192, 64), T.float16),
):
    with T.Kernel(3, threads=128) as bx:
        a = T.alloc_shared((64, 64), T.float16)
        b = T.alloc_shared((64, 64), T.float16)
        acc = T.alloc_fragment((64, 64), T.float32)
        T.clear(acc)
        for k in T.Pipelined(3, num_stages=2):
            for i, j in T.Parallel(64, 64):
                row = Row[bx * 64 + i]
                a[i, j] = T.if_then_else(row % 7 != 0, A[row, k * 64 + j], T.float16(0))
            T.copy(B[k * 64, 0], b)
            T.gemm(a, b, acc)
        for k in T.Pipelined(3, num_stages=3):
            T.copy(D[k * 64, 0], b)
            T.gemm(b, b, acc)
        T.copy(acc, b)
        T.copy(b, C[bx * 64, 0])


def expect(np, rng):
    a, b, d = (rng.integers(-3, 4, shape).astype(np.float16) for shape in [(100, 192), (192, 64), (192, 64)])
    row = rng.integers(-5, 110, 192, dtype=np.int32)
    taken = (row >= 0) & (row < 100) & (row % 7 != 0)
    squares = sum(part @ part for part in d.astype(np.float64).reshape(3, 64, 64))
    c = (a[row % 100] * taken[:, None]).astype(np.float64) @ b + np.tile(squares, (3, 1))
    return {"A": a, "Row": row, "B": b, "D": d}, {"C": c.astype(np.float16)}
