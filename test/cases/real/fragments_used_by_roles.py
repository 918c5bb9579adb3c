# what: roles read the block's fragments, small and large, and each writes one that the block clears and stores
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((32, 64), "int32"), Out: T.Tensor((4, 32, 64), "int32")):
    with T.Kernel(1, threads=256):
        a = T.alloc_fragment((32, 64), "int32")
        rows = T.alloc_fragment((32,), "int32")
        total = T.alloc_fragment((1,), "int32")
        left = T.alloc_fragment((32, 64), "int32")
        right = T.alloc_fragment((32, 64), "int32")
        T.copy(A, a)
        T.reduce_sum(a, rows, dim=1)
        T.reduce_sum(rows, total, dim=0)
        T.fill(left, 1)
        T.fill(right, 2)
        if T.get_thread_binding() < 128:
            T.copy(a, Out[0, :, :])
            for i, j in T.Parallel(32, 64):
                left[i, j] += total[0]
        else:
            for i, j in T.Parallel(32, 64):
                right[i, j] += rows[i]
        T.copy(left, Out[1, :, :])
        for i, j in T.Parallel(32, 64):
            Out[2, i, j] = left[i, j] * right[i, j] + a[i, j]
        with T.ws(1):
            for i, j in T.Parallel(32, 64):
                Out[3, i, j] = Out[1, 31 - i, j] + total[0]


def expect(np, rng):
    a = rng.integers(-9, 9, (32, 64)).astype(np.int32)
    left, right = 0 * a + 1 + a.sum(), 2 + a.sum(1, keepdims=True)
    return {"A": a}, {"Out": np.array([a, left, left * right + a, left + a.sum()], np.int32)}
