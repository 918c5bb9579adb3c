# what: the same copy is made again where its tile, its tensor or its place has changed
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((2, 64), T.int32), Y: T.Tensor((4, 64), T.int32)):
    with T.Kernel(1, threads=64):
        tile = T.alloc_shared((64,), T.int32)
        row = T.alloc_var(T.int32)
        row = 0
        T.copy(X[row, :], tile)
        tile[3] = -1
        T.copy(X[row, :], tile)
        T.copy(tile, Y[0, :])
        row = 1
        T.copy(X[row, :], tile)
        T.copy(tile, Y[1, :])
        T.copy(X[0, :], tile)
        X[0, 5] = 7
        T.copy(X[0, :], tile)
        T.copy(tile, Y[2, :])
        T.copy(X[1, :], tile)
        T.copy(X[1, :], tile)
        T.copy(tile, Y[3, :])


def expect(np, rng):
    x = rng.integers(10, 99, (2, 64)).astype(np.int32)
    after = x.copy()
    after[0, 5] = 7
    return {"X": x}, {"X": after, "Y": np.stack([x[0], x[1], after[0], x[1]])}
