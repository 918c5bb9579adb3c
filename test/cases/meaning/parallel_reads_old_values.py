# what: an element that another iteration overwrites is read before any is written
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((32, 32), "int32"), Line: T.Tensor((257,), "int32"), Paths: T.Tensor((32, 32), "int32")):
    with T.Kernel(1, threads=128):
        d = T.alloc_shared((32, 32), "int32")
        T.copy(X, d)
        for k in T.serial(32):
            for i, j in T.Parallel(32, 32):
                d[i, j] = T.min(d[i, j], d[i, k] + d[k, j])
        T.copy(d, Paths)
        for i, j in T.Parallel(32, 32):
            X[i, j] -= X[i, 0]
        for i in T.Parallel(256):
            Line[i] = Line[i + 1]


def expect(np, rng):
    x, line = rng.integers(1, 99, (32, 32)).astype(np.int32), rng.integers(1, 99, 257).astype(np.int32)
    paths = x
    for k in range(32):
        paths = np.minimum(paths, paths[:, k, None] + paths[k])
    return {"X": x, "Line": line}, {"X": x - x[:, :1], "Line": np.append(line[1:], line[-1]), "Paths": paths}
