# what: booleans move in runs, and so does a tensor that only the unmasked lanes read, up to its edge
import tilelang.language as T

rows = T.dynamic("rows")


@T.prim_func
def mask(X: T.Tensor((rows, 1000), T.float16), Keep: T.Tensor((4, 1024), T.bool), Y: T.Tensor((4, 1024), T.float16),
         Above: T.Tensor((4, 1024), T.bool)):
    with T.Kernel(4, threads=128) as b:
        for j in T.Parallel(1024):
            Y[b, j] = T.if_then_else(Keep[b, j], X[b, j] * T.float16(2), T.float16(-1))
            Above[b, j] = X[b, j] > 0


def expect(np, rng):
    x, keep = rng.integers(-9, 9, (3, 1000)).astype(np.float16), rng.random((4, 1024)) < 0.5
    padded = np.pad(x, ((0, 1), (0, 24)))
    return {"X": x, "Keep": keep}, {"Y": np.where(keep, padded * 2, -1).astype(np.float16), "Above": padded > 0}
