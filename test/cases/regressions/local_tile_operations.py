# what: each thread copies and reduces its own local array, even where only some threads do
import tilelang.language as T


@T.prim_func
def rows(A: T.Tensor((20, 2, 8), T.int32), Out: T.Tensor((20, 2), T.int32)):
    with T.Kernel(1, threads=64):
        thread = T.get_thread_binding()
        values = T.alloc_local((2, 8), T.int32)
        sums = T.alloc_local((2,), T.int32)
        if thread % 3 == 0 and thread < 60:
            T.copy(A[thread // 3, :, :], values)
            T.fill(sums, 100)
            T.reduce_sum(values, sums, dim=1, clear=False)
            T.copy(sums, Out[thread // 3, :])


def expect(np, rng):
    a = rng.integers(0, 99, (20, 2, 8), dtype=np.int32)
    return {"A": a}, {"Out": a.sum(axis=2, dtype=np.int32) + 100}
