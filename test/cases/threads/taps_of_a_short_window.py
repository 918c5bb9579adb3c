# what: the taps of a causal window share one wide load, and the row's start is padded with zeros
import tilelang.language as T


@T.prim_func
def convolve(X: T.Tensor((2, 1024), T.float16), W: T.Tensor((4,), T.float32), Y: T.Tensor((2, 1024), T.float32)):
    with T.Kernel(2, threads=128) as b:
        y = T.alloc_fragment((1024,), T.float32)
        T.clear(y)
        for j in T.Parallel(1024):
            for tap in T.serial(4):
                y[j] += W[tap] * X[b, j + tap - 3]
        T.copy(y, Y[b, :])


def expect(np, rng):
    x, w = rng.integers(-9, 9, (2, 1024)).astype(np.float16), rng.integers(-9, 9, 4).astype(np.float32)
    padded = np.pad(x.astype(np.float32), ((0, 0), (3, 0)))
    return {"X": x, "W": w}, {"Y": sum(w[tap] * padded[:, tap:tap + 1024] for tap in range(4))}
