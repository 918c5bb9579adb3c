# what: A long copy narrows, or widens, a tensor's elements into the same bytes.
import tilelang.language as T

N = 4500


@T.prim_func
def convert(Wide: T.Tensor((N,), "int32"), Narrow: T.Tensor((2 * N,), "int16")):
    with T.Kernel(1, threads=32):
        T.copy(Wide[0:N], T.view(Wide, (2 * N,), "int16")[1001 : 1001 + N])
        T.copy(Narrow[1001 : 1001 + N], T.view(Narrow, (N,), "int32")[0:N])


def expect(np, rng):
    n = 4500
    wide, narrow = np.arange(n, dtype=np.int32), np.arange(2 * n, dtype=np.int16)
    narrowed = wide.copy()
    narrowed.view(np.int16)[1001 : 1001 + n] = wide
    widened = narrow[1001 : 1001 + n].astype(np.int32).view(np.int16)
    return {"Wide": wide, "Narrow": narrow}, {"Wide": narrowed, "Narrow": widened}
