# what: loops of dynamic extent take runs of a row, and stop inside the last run
import tilelang.language as T

m, n = T.dynamic("m"), T.dynamic("n")


@T.prim_func
def update(A: T.Tensor((m, 64), T.float16), B: T.Tensor((n,), T.float16), used: T.int32):
    with T.Kernel(1, threads=32):
        for i, j in T.Parallel(m, used):
            A[i, j] += B[j]
        for j in T.Parallel(n - 3):
            if j % 5 == 0:
                continue
            B[j] = A[j % m, 0]


def expect(np, rng):
    a = rng.integers(0, 99, (7, 64)).astype(np.float16)
    b = rng.integers(0, 99, 520).astype(np.float16)
    total, j = a.copy(), np.arange(520)
    total[:, :43] += b[:43]
    return {"A": a, "B": b, "used": 43}, {"A": total, "B": np.where((j % 5 > 0) & (j < 517), total[j % 7, 0], b)}
