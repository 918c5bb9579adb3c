# what: iterations that update one element all count, however far apart they are on a long axis
import tilelang.language as T

n = T.dynamic("n")


@T.prim_func
def main(A: T.Tensor((n,), "int32"), B: T.Tensor((256, 128), "int32"), Sums: T.Tensor((200, 128), "int32")):
    with T.Kernel(1, threads=96):
        for i in T.Parallel(n):
            Sums[0, i % 100] += A[i]
        for i, j in T.Parallel(256, 128):
            Sums[i % 200, j] += B[i, j]


def expect(np, rng):
    a, b = (rng.integers(-9, 9, shape).astype(np.int32) for shape in [300, (256, 128)])
    sums = b[:200].copy()
    sums[:56] += b[200:]
    sums[0, :100] += a.reshape(3, 100).sum(0)
    return {"A": a, "B": b, "Sums": 0 * sums}, {"Sums": sums}
