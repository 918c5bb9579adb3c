# what: a select that looks like a minimum or a maximum gives the zero of its own arm
import tilelang.language as T

TYPES = ["float16", "bfloat16", "float32", "float64"]
TESTS = [lambda x, z: x < z, lambda x, z: x <= z, lambda x, z: x > z, lambda x, z: x >= z]


@T.prim_func
def signs(A: T.Tensor((64,), T.float32), Negative: T.Tensor((4, 4, 2, 2, 2, 64), T.bool)):
    with T.Kernel(1, threads=32):
        for a, dtype in enumerate(TYPES):
            for b, test in enumerate(TESTS):
                for c, bound in enumerate([0.0, -0.0]):
                    for d, other in enumerate([0.0, -0.0]):
                        for e in [0, 1]:
                            for i in T.Parallel(64):
                                x = T.cast(A[i], dtype)
                                arms = [x, T.cast(other, dtype)]
                                choose = T.Select if c == 0 else T.if_then_else
                                chosen = choose(test(x, T.cast(bound, dtype)), arms[e], arms[1 - e])
                                Negative[a, b, c, d, e, i] = T.reinterpret("int32", T.cast(chosen, "float32")) < 0


def expect(np, rng):
    x = np.tile(np.array([0.0, -0.0, 1, -1], np.float32), 16)
    wanted = np.zeros((4, 4, 2, 2, 2, 64), bool)
    for b, test in enumerate([x < 0, x <= 0, x > 0, x >= 0]):
        for d, other in enumerate([0.0, -0.0]):
            wanted[:, b, :, d, 0] = np.signbit(np.where(test, x, other))
            wanted[:, b, :, d, 1] = np.signbit(np.where(test, other, x))
    return {"A": x}, {"Negative": wanted}
