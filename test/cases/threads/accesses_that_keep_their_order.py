# what: neighbouring accesses are joined and batched, but not across one to the same element
import tilelang.language as T


@T.prim_func
def chain(X: T.Tensor((32, 8), T.int32), Where: T.Tensor((32,), T.int32), Out: T.Tensor((32, 4), T.int32)):
    with T.Kernel(1, threads=32):
        t = T.get_thread_binding()
        X[t, 0] = t
        second = X[t, 1]
        X[t, 1] = second + 1
        Out[t, 0] = X[t, 0]
        Out[t, 1] = X[t, 4]
        X[t, Where[t]] = -1
        Out[t, 2] = X[t, 5]
        X[t, 6] = 60
        Out[t, 3] = X[t, Where[t] + 2]
        X[t, 7] = 70


def expect(np, rng):
    x, where = rng.integers(0, 99, (32, 8)).astype(np.int32), rng.integers(4, 6, 32).astype(np.int32)
    new, out, t = x.copy(), np.zeros((32, 4), np.int32), np.arange(32)
    new[:, 0], new[:, 1] = t, x[:, 1] + 1
    out[:, 0], out[:, 1] = t, x[:, 4]
    new[t, where], new[:, 6] = -1, 60
    out[:, 2], out[:, 3] = new[:, 5], new[t, where + 2]
    new[:, 7] = 70
    return {"X": x, "Where": where}, {"X": new, "Out": out}
