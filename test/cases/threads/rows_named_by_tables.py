# what: a row's place, length and scale are read once for a run, also where the tables end before the grid does
import tilelang.language as T

count = T.dynamic("count")


@T.prim_func
def gather(X: T.Tensor((5, 1024), T.float16), Place: T.Tensor((count,), T.int64), Length: T.Tensor((count,), T.int32),
           Scale: T.Tensor((count, 16), T.float16), Y: T.Tensor((4, 1024), T.float16)):
    with T.Kernel(4, threads=128) as b:
        for j in T.Parallel(1024):
            if j < Length[b]:
                Y[b, j] = X[Place[b], j] * Scale[b, j // 64]
            else:
                Y[b, j] = -1


def expect(np, rng):
    x, scale = (rng.integers(-9, 9, shape).astype(np.float16) for shape in [(5, 1024), (3, 16)])
    y = np.full((4, 1024), -1, np.float16)
    y[0], y[1, :333], y[2, :9] = x[4] * scale[0].repeat(64), (x[0] * scale[1].repeat(64))[:333], 0
    return {"X": x, "Place": np.array([4, 0, 7]), "Length": np.array([1024, 333, 9], np.int32), "Scale": scale}, {"Y": y}
