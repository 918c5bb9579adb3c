# what: small reducers gather in each thread: by serial indices, over a dynamic row, and from repeated iterations
import tilelang.language as T

n = T.dynamic("n")


@T.prim_func
def gather(X: T.Tensor((n,), T.int32), W: T.Tensor((4, 512), T.int32), Out: T.Tensor((3, 4), T.int32)):
    with T.Kernel(1, threads=96):
        dots = T.alloc_reducer((4,), T.int32, replication="all")
        peaks = T.alloc_reducer((2, 2), T.int32, op="max", replication="all")
        few = T.alloc_reducer((4,), T.int32, replication="all")
        seen = T.alloc_fragment((8,), T.int32)
        T.fill(dots, 7)
        T.fill(peaks, -1000)
        T.clear(few)
        for j in T.Parallel(512):
            for row in T.serial(4):
                dots[row] += X[j] * W[row, j]
        for j in T.Parallel(n):
            peaks[1, 0] = T.max(peaks[1, 0], X[j])
        for row in T.serial(4):
            for j in T.Parallel(8):
                seen[j] = W[row, j]
                few[row] += seen[j]
        T.finalize_reducer(dots)
        T.finalize_reducer(peaks)
        T.finalize_reducer(few)
        if peaks[1, 0] > seen[3]:
            T.copy(dots, Out[0, :])
            T.copy(T.reshape(peaks, (4,)), Out[1, :])
            T.copy(few, Out[2, :])


def expect(np, rng):
    x = rng.integers(-9, 9, 1003, dtype=np.int32)
    w = rng.integers(-9, 9, (4, 512), dtype=np.int32)
    x[-1] = 50
    out = [w @ x[:512] + 7, [-1000, -1000, 50, -1000], w[:, :8].sum(1)]
    return {"X": x, "W": w}, {"Out": np.array(out, np.int32)}
