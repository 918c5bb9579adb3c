# what: a parallel loop of unbounded extent reads a reduction's result
import tilelang.language as T


@T.prim_func
def shift(A: T.Tensor((64,), T.int32), Out: T.Tensor((T.dynamic("n"),), T.int32), Head: T.Tensor((64,), T.int32), count: T.int32):
    with T.Kernel(1, threads=96):
        tile = T.alloc_fragment((64,), T.int32)
        total = T.alloc_fragment((1,), T.int32)
        T.copy(A, tile)
        T.reduce_sum(tile, total)
        for i in T.Parallel(Out.shape[0]):
            Out[i] = total[0] + i
        for i in T.Parallel(count):
            tile[i] = -tile[i]
        T.copy(tile, Head)


def expect(np, rng):
    a = rng.integers(1, 99, 64, dtype=np.int32)
    out = np.arange(301, dtype=np.int32) + a.sum(dtype=np.int32)
    return {"A": a, "Out": 0 * out, "count": 9}, {"Out": out, "Head": np.concatenate([-a[:9], a[9:]])}
