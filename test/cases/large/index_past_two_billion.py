# what: int32 arithmetic that indexes more than 2^31 elements does not wrap
import tilelang.language as T


@T.prim_func
def far(Rows: T.Tensor((3,), T.int32), Out: T.Tensor((3, 32), T.int8)):
    Wide = T.alloc_global((2**31 + 32,), T.int8)
    with T.Kernel(3, threads=32) as bx:
        for i in T.Parallel(32):
            Wide[bx * 2**30 + i] = bx + i + 1
    with T.Kernel(3, threads=32) as bx:
        start = Rows[bx] * 2**30
        T.copy(Wide[start : start + 32], Out[bx, :])


def expect(np, rng):
    rows = np.array([2, 0, 1], np.int32)
    return {"Rows": rows}, {"Out": (rows[:, None] + np.arange(32) + 1).astype(np.int8)}
