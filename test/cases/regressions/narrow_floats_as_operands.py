# what: rounding and matching see a narrow float's value, and the old order of a shuffle takes a width
import tilelang.language as T


@T.prim_func
def operands(A: T.Tensor((32,), T.float32), Out: T.Tensor((3, 32), T.float32)):
    with T.Kernel(1, threads=32):
        me = T.get_thread_binding()
        narrow = T.cast(A[me], T.float8_e4m3fnuz)
        Out[0, me] = T.round(narrow)
        Out[1, me] = T.popcount(T.match_any_sync(narrow))
        Out[2, me] = T.shfl_sync(0xFFFFFFFF, me, 3, 8)


def expect(np, rng):
    lanes = np.arange(32)
    a = (lanes % 8 * 0.25).astype(np.float32)
    return {"A": a}, {"Out": np.array([np.rint(a), np.full(32, 4), lanes // 8 * 8 + 3], np.float32)}
