# what: one loop walks along the rows of a fragment, and another down them
import tilelang.language as T


@T.prim_func
def walks(X: T.Tensor((16, 128), T.float32), Along: T.Tensor((16, 128), T.float32), Down: T.Tensor((16, 128), T.float32)):
    with T.Kernel(1, threads=128):
        staged = T.alloc_shared((16, 132), T.float32)
        given = T.alloc_fragment((16, 128), T.float32)
        made = T.alloc_fragment((16, 128), T.float32)
        best = T.alloc_fragment((16,), T.float32)
        T.fill(best, -1)
        T.copy(X, staged[:, :128])
        T.copy(staged[:, :128], given)
        for r in T.Parallel(16):
            for c in T.serial(128):
                best[r] = T.max(best[r], given[r, c])
                made[r, c] = best[r]
        T.copy(made, staged[:, :128])
        T.copy(staged[:, :128], Along)
    with T.Kernel(1, threads=128):
        x = T.alloc_fragment((16, 128), T.float32)
        T.copy(X, x)
        for r in T.serial(15):
            for c in T.Parallel(128):
                x[r + 1, c] += x[r, c]
        T.copy(x, Down)


def expect(np, rng):
    x = rng.integers(0, 999, (16, 128)).astype(np.float32)
    return {"X": x}, {"Along": np.maximum.accumulate(x, 1), "Down": x.cumsum(0)}
