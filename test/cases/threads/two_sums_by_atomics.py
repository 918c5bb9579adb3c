# what: one loop adds to two tensors by atomics
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((3, 512), T.float32), Sums: T.Tensor((512,), T.float32), Squares: T.Tensor((512,), T.float32)):
    with T.Kernel(3, threads=128) as row:
        x = T.alloc_fragment((512,), T.float32)
        T.copy(X[row, :], x)
        for j in T.Parallel(512):
            T.atomic_add(Sums[j], x[j])
            T.atomic_add(Squares[j], x[j] * x[j])


def expect(np, rng):
    x, zeros = rng.integers(-9, 9, (3, 512)).astype(np.float32), np.zeros(512, np.float32)
    return {"X": x, "Sums": zeros, "Squares": zeros.copy()}, {"Sums": x.sum(0), "Squares": (x * x).sum(0)}
