# what: iterations of a parallel loop that update one element all count
import tilelang.language as T


@T.prim_func
def main(
    A: T.Tensor((16, 64), "float32"),
    Rows: T.Tensor((3, 16), "float32"),
    Pairs: T.Tensor((32,), "float32"),
    Total: T.Tensor((1,), "float32"),
):
    with T.Kernel(1, threads=128):
        a = T.alloc_fragment((16, 64), "float32")
        sums = T.alloc_fragment((16,), "float32")
        largest = T.alloc_shared((16,), "float32")
        T.copy(A, a)
        T.clear(sums)
        T.fill(largest, -100)
        for i, j in T.Parallel(16, 64):
            sums[i] += a[i, j]
        for i, j in T.Parallel(16, 64):
            if a[i, j] > largest[i]:
                largest[i] = a[i, j]
        T.copy(sums, Rows[0, :])
        T.copy(largest, Rows[1, :])
        for i, j in T.Parallel(16, 64):
            if A[i, j] > 0:
                Rows[2, i] += 1
        for j in T.Parallel(64):
            Pairs[j // 2] += A[0, j]
        for i, j in T.Parallel(16, 64):
            so_far = Total[0]
            Total[0] = so_far + A[i, j]


def expect(np, rng):
    a = rng.integers(-50, 50, (16, 64)).astype(np.float32)
    outputs = {
        "Rows": np.array([a.sum(1), a.max(1), (a > 0).sum(1)], np.float32),
        "Pairs": a[0].reshape(32, 2).sum(1),
        "Total": a.sum().reshape(1),
    }
    return {"A": a} | {name: np.zeros_like(value) for name, value in outputs.items()}, outputs
