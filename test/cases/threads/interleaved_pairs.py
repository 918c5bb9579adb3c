# what: neighbouring pairs are turned in place, up to a row that ends inside a run
import tilelang.language as T


@T.prim_func
def turn(X: T.Tensor((6, 1004), T.float16), Turn: T.Tensor((502,), T.float16)):
    with T.Kernel(3, threads=64) as b:
        for r, j in T.Parallel(2, 512):
            even, odd = X[b * 2 + r, 2 * j], X[b * 2 + r, 2 * j + 1]
            X[b * 2 + r, 2 * j] = even * Turn[j] - odd
            X[b * 2 + r, 2 * j + 1] = even + odd * Turn[j]


def expect(np, rng):
    x, turn = (rng.integers(-9, 9, shape).astype(np.float16) for shape in [(6, 1004), 502])
    even, odd = x[:, ::2], x[:, 1::2]
    return {"X": x, "Turn": turn}, {"X": np.stack([even * turn - odd, even + odd * turn], -1).reshape(x.shape)}
