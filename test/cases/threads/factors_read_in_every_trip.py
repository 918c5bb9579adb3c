# what: every thread reads each element of a fragment in turn, which no trip changes
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((512,), T.float32), W: T.Tensor((512, 128), T.float32), Y: T.Tensor((128,), T.float32)):
    with T.Kernel(1, threads=128):
        factors = T.alloc_fragment((512,), T.float32)
        total = T.alloc_fragment((128,), T.float32)
        T.copy(X, factors)
        T.clear(total)
        for k in T.serial(512):
            for j in T.Parallel(128):
                total[j] = factors[k] * W[k, j] - total[j]
        T.copy(total, Y)


def expect(np, rng):
    x, w = (rng.integers(-9, 9, shape).astype(np.float32) for shape in [512, (512, 128)])
    return {"X": x, "W": w}, {"Y": (x * np.tile(np.float32([-1, 1]), 256)) @ w}
