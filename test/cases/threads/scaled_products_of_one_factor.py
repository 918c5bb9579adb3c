# what: products that share a factor each keep their own scale, which ptxas would confuse
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((32, 7), "int32"), Y: T.Tensor((32, 3), "int32")):
    with T.Kernel(1, threads=32):
        t = T.get_thread_binding()
        a, x, y, z, u, v, w = (X[t, i] for i in range(7))
        Y[t, 0] = a * x * 16 + u
        Y[t, 1] = a * y * 16 + v
        Y[t, 2] = a * z * 4 + w


def expect(np, rng):
    x = rng.integers(-99, 99, (32, 7)).astype(np.int32)
    return {"X": x}, {"Y": x[:, :1] * x[:, 1:4] * np.array([16, 16, 4], np.int32) + x[:, 4:]}
