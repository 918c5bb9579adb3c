# what: T.reducer_update counts each iteration once, also in a loop smaller than the block, from a starting value
import tilelang.language as T


@T.prim_func
def total(A: T.Tensor((3, 8), T.int32), B: T.Tensor((1,), T.int32)):
    with T.Kernel(1, threads=128):
        reducer = T.alloc_reducer((1,), T.int32, op="sum")
        result = T.alloc_fragment((1,), T.int32)
        T.reducer_init(reducer, 1000)
        for row in T.serial(3):
            for i in T.Parallel(8):
                T.reducer_update(reducer[0], A[row, i])
        T.finalize_reducer(reducer, result)
        T.copy(result, B)


def expect(np, rng):
    a = rng.integers(0, 99, (3, 8), dtype=np.int32)
    return {"A": a}, {"B": np.array([a.sum() + 1000], np.int32)}
