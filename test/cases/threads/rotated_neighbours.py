# what: neighbours come from a run's own registers, and guarded lanes are still computed in pairs
import tilelang.language as T

rows = T.dynamic("rows")


@T.prim_func
def rotate(X: T.Tensor((rows, 64), T.float16), Sine: T.Tensor((32,), T.float16), Y: T.Tensor((rows, 64), T.float16)):
    with T.Kernel(T.ceildiv(rows, 16), threads=128) as b:
        for i, j in T.Parallel(16, 64):
            own = X[b * 16 + i, j]
            other = T.if_then_else(j % 2 == 0, -X[b * 16 + i, j + 1], X[b * 16 + i, j - 1])
            Y[b * 16 + i, j] = own + other * Sine[j // 2]


def expect(np, rng):
    x, sine = rng.integers(-9, 9, (21, 64)).astype(np.float16), rng.integers(-4, 4, 32).astype(np.float16)
    other = np.stack([-x[:, 1::2], x[:, ::2]], 2).reshape(21, 64)
    return {"X": x, "Sine": sine}, {"Y": x + other * sine.repeat(2)}
