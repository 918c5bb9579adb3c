# what: statements that give a tensor's elements to different threads take effect in order
import tilelang.language as T


@T.prim_func
def update(A: T.Tensor((2, 256), T.float32), Peak: T.Tensor((2,), T.float32), Out: T.Tensor((2, 256), T.float32)):
    with T.Kernel(1, threads=128):
        tile = T.alloc_fragment((2, 256), T.float32)
        peak = T.alloc_fragment((2,), T.float32)
        T.copy(A, tile)
        T.reduce_max(tile, peak, dim=1)
        for i in T.Parallel(2):
            peak[i] += Peak[i]
        T.copy(peak, Peak)
        T.clear(Out)
        for i, j in T.Parallel(2, 255):
            Out[i, j + 1] += peak[i]


def expect(np, rng):
    a, old = rng.integers(0, 999, (2, 256)).astype(np.float32), np.array([5, 7], np.float32)
    peak = a.max(axis=1) + old
    return {"A": a, "Peak": old}, {"Peak": peak, "Out": peak[:, None] * (np.arange(256) > 0)}
