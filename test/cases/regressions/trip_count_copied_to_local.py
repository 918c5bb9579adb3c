# what: a count that every thread copied from one place may bound a loop of tile statements
import tilelang.language as T


@T.prim_func
def total(Range: T.Tensor((2,), T.int32), A: T.Tensor((8, 64), T.int32), Out: T.Tensor((64,), T.int32)):
    with T.Kernel(1, threads=64):
        ends = T.alloc_local((2,), T.int32)
        sums = T.alloc_fragment((64,), T.int32)
        T.copy(Range, ends)
        T.clear(sums)
        for row in T.serial(ends[0], ends[1]):
            for i in T.Parallel(64):
                sums[i] += A[row, i]
        T.copy(sums, Out)


def expect(np, rng):
    a = rng.integers(0, 99, (8, 64), dtype=np.int32)
    return {"Range": np.array([2, 7], np.int32), "A": a}, {"Out": a[2:7].sum(axis=0, dtype=np.int32)}
