# what: the sums of a local array's rows go to its last row
import tilelang.language as T


@T.prim_func
def row_sums(A: T.Tensor((4, 4), T.int32), B: T.Tensor((4,), T.int32)):
    with T.Kernel(1, threads=1):
        own = T.alloc_local((4, 4), T.int32)
        T.copy(A, own)
        T.reduce_sum(own, own[3, :], dim=1)
        T.copy(own[3, :], B)


def expect(np, rng):
    a = rng.integers(1, 99, (4, 4), dtype=np.int32)
    return {"A": a}, {"B": a.sum(1, dtype=np.int32)}
