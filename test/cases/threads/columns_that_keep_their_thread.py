# what: a loop needs no barrier while each column keeps its thread or one constant is stored, and gets one otherwise
import tilelang.language as T


@T.prim_func
def walk(X: T.Tensor((9, 128), T.int32), Y: T.Tensor((2, 9, 128), T.float32)):
    with T.Kernel(1, threads=128):
        x = T.alloc_shared((9, 128), T.int32)
        turned = T.alloc_shared((9, 128), T.int32)
        for column in T.serial(128):
            turned[0, column] = 1
        T.copy(X, x)
        for down in T.serial(8):
            for j in T.Parallel(128):
                x[down + 1, j] += x[down, j]
        for across in T.serial(8):
            for j in T.Parallel(128):
                turned[across + 1, j] = turned[across, 127 - j] + x[across, j]
        T.copy(x, Y[0, :, :])
        T.copy(turned, Y[1, :, :])


def expect(np, rng):
    x = rng.integers(0, 99, (9, 128)).astype(np.int32)
    sums, turned = x.cumsum(0), np.ones((9, 128))
    for row in range(8):
        turned[row + 1] = turned[row, ::-1] + sums[row]
    return {"X": x}, {"Y": np.stack([sums, turned]).astype(np.float32)}
