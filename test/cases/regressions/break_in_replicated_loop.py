# what: every replica of a parallel iteration leaves its inner loop at the break
import tilelang.language as T


@T.prim_func
def prefix(A: T.Tensor((4, 32), T.int32), Out: T.Tensor((4, 32), T.int32)):
    with T.Kernel(1, threads=128):
        tile = T.alloc_fragment((4, 32), T.int32)
        peak = T.alloc_fragment((4,), T.int32)
        T.copy(A, tile)
        T.reduce_max(tile, peak, dim=1)
        for i in T.Parallel(4):
            for step in T.serial(8):
                if step > i:
                    break
                peak[i] += 1
        for i, j in T.Parallel(4, 32):
            Out[i, j] = tile[i, j] + peak[i]


def expect(np, rng):
    a = rng.integers(0, 99, (4, 32), dtype=np.int32)
    return {"A": a}, {"Out": a + (a.max(axis=1) + np.arange(1, 5, dtype=np.int32))[:, None]}
