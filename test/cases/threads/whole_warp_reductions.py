# what: a reduction over a whole warp ignores NaN, orders negative numbers and wraps, as its shuffles do
import tilelang.language as T


@T.prim_func
def extremes(X: T.Tensor((8, 32), T.float32), N: T.Tensor((8, 32), T.int32), Y: T.Tensor((8, 2, 32), T.float32),
             M: T.Tensor((8, 4, 32), T.int32)):
    with T.Kernel(8, threads=32) as b:
        t = T.get_thread_binding()
        Y[b, 0, t] = T.warp_reduce_max(X[b, t])
        Y[b, 1, t] = T.warp_reduce_min(X[b, t])
        M[b, 0, t] = T.warp_reduce_sum(N[b, t])
        M[b, 1, t] = T.warp_reduce_min(N[b, t])
        M[b, 2, t] = T.cast(T.warp_reduce_max(T.cast(N[b, t], T.uint32)), T.int32)
        # One distance comes twice, so this covers half a warp.
        half = T.alloc_var(T.int32, init=N[b, t])
        for step in T.unroll(5):
            half = T.max(half, T.shfl_xor(half, 1 << (step % 4)))
        M[b, 3, t] = half


def expect(np, rng):
    x = rng.standard_normal((8, 32)).astype(np.float32)
    x[1], x[2], x[3], x[4, ::3], x[5, 7], x[6, 9] = -abs(x[1]), abs(x[2]), np.nan, np.nan, np.inf, -np.inf
    n = rng.integers(-2**31, 2**31, (8, 32)).astype(np.int32)
    y = np.stack([np.fmax.reduce(x, 1), np.fmin.reduce(x, 1)], 1)
    m = np.stack([n.sum(1, dtype=np.int32), n.min(1), n.view(np.uint32).max(1).view(np.int32), n[:, 0]], 1)
    m = m[:, :, None].repeat(32, 2)
    m[:, 3] = n.reshape(8, 2, 16).max(2).repeat(16, 1)
    return {"X": x, "N": n}, {"Y": y[:, :, None].repeat(32, 2), "M": m}
