# what: tiles that each iteration writes anew share bytes, and one that is carried keeps its own
# args: --limit max_shared_memory_per_block=9000
import tilelang.language as T


@T.prim_func
def turns(X: T.Tensor((3, 1024), T.int32), Y: T.Tensor((3, 2, 1024), T.int32)):
    with T.Kernel(1, threads=64):
        first, second, carried = (T.alloc_shared((1024,), T.int32) for _ in range(3))
        for k in T.serial(3):
            T.copy(X[k, :], first)
            for j in T.Parallel(1024):
                Y[k, 0, j] = first[1023 - j] + T.if_then_else(k > 0, carried[j], 0)
            for j in T.Parallel(1024):
                second[j] = X[k, j] * 2
            for j in T.Parallel(1024):
                carried[j] = second[j ^ 65]
                Y[k, 1, j] = second[1023 - j]


def expect(np, rng):
    x = rng.integers(0, 999, (3, 1024)).astype(np.int32)
    y = np.stack([x[:, ::-1], 2 * x[:, ::-1]], 1)
    y[1:, 0] += 2 * x[:-1, np.arange(1024) ^ 65]
    return {"X": x}, {"Y": y}
