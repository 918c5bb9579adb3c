# what: reductions that only accumulate are finished after their loop, and one that is read is not
import tilelang.language as T


@T.prim_func
def columns(X: T.Tensor((300, 32), T.int32), Steps: T.Tensor((2,), T.int32), Out: T.Tensor((2, 3, 32), T.int32)):
    with T.Kernel(2, threads=128) as b:
        x = T.alloc_fragment((64, 32), T.int32)
        total, part, peak, running, trail = (T.alloc_fragment((32,), T.int32) for _ in range(5))
        T.fill(total, 5)
        T.fill(peak, -7)
        T.clear(running)
        T.clear(trail)
        steps = Steps[b]
        for step in T.serial(steps):
            T.copy(X[step * 64, 0], x)
            T.reduce_sum(x, total, dim=0, clear=False)
            T.reduce_max(x, part, dim=0)
            for j in T.Parallel(32):
                peak[j] = T.max(peak[j], part[j])
            T.reduce_sum(x, running, dim=0, clear=False)
            for j in T.Parallel(32):
                trail[j] += running[j]
        T.copy(total, Out[b, 0, :])
        T.copy(peak, Out[b, 1, :])
        T.copy(trail, Out[b, 2, :])


def expect(np, rng):
    x, out = rng.integers(0, 999, (300, 32)).astype(np.int32), np.zeros((2, 3, 32), np.int32)
    out[0] = [[5], [-7], [0]]
    out[1] = [x.sum(0) + 5, x.max(0), sum(x[: 64 * step].sum(0) for step in range(1, 6))]
    return {"X": x, "Steps": np.array([0, 5], np.int32)}, {"Out": out}
