# what: divisions that share a reciprocal are still correctly rounded, with zeros, extremes and either sign
import tilelang.language as T


@T.prim_func
def scale(X: T.Tensor((512, 16), T.float32), D: T.Tensor((512,), T.float32), Bits: T.Tensor((2, 512, 16), T.int32)):
    with T.Kernel(4, threads=128) as b:
        row = b * 128 + T.get_thread_binding()
        for j in T.unroll(16):
            q = X[row, j] / D[row]
            Bits[0, row, j] = T.if_then_else(T.isnan(q), -1, T.reinterpret(T.int32, q))
        for j in T.unroll(16):
            r = X[row, j] / 448.0
            Bits[1, row, j] = T.if_then_else(T.isnan(r), -1, T.reinterpret(T.int32, r))


def expect(np, rng):
    def numbers(shape, exponents):
        return (rng.choice([-1, 1], shape) * rng.uniform(1, 2, shape) * 2.0**exponents).astype(np.float32)

    with np.errstate(all="ignore"):
        x = numbers((512, 16), rng.integers(-150, 127, (512, 1)) + rng.integers(-2, 2, (512, 16)))
        d = numbers(512, rng.integers(-150, 127, 512))
        x[:128], d[:128] = numbers((128, 16), 0), numbers(128, 3)
        special = np.array([0.0, -0.0, 0.0, -0.0, np.inf, -np.inf, np.nan, 1e-44], np.float32)
        x[::2, 3], d[::9] = rng.choice(special, 256), rng.choice(special, 57)
        q = np.stack([x / d[:, None], x / np.float32(448)])
    return {"X": x, "D": d}, {"Bits": np.where(np.isnan(q), -1, q.view(np.int32)).astype(np.int32)}
