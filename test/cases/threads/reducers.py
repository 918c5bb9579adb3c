# what: a reducer gathers over loops and rows, by fixed and by loaded indices, and an all-reduce spans one thread axis
import tilelang.language as T


@T.prim_func
def gather(A: T.Tensor((8, 96), T.int32), Out: T.Tensor((3, 8), T.int32)):
    with T.Kernel(1, threads=64):
        largest = T.alloc_reducer((8,), T.int32, op="max", replication="all")
        counts = T.alloc_reducer((8,), T.int32, op="sum", replication="all")
        T.fill(largest, -1)
        T.clear(counts)
        for step in T.serial(3):
            for i, j in T.Parallel(8, 32):
                value = A[i, step * 32 + j]
                largest[i] = T.max(largest[i], value)
                counts[value % 8] += 1
        T.finalize_reducer(largest)
        T.finalize_reducer(counts)
        T.copy(largest, Out[0, :])
        T.copy(counts, Out[1, :])
    with T.Kernel(1, threads=(16, 8)):
        column, row = T.get_thread_binding(0), T.get_thread_binding(1)
        total = T.alloc_local((1,), T.int32)
        with T.attr(T.comm_reducer(lambda a, b: a + b, [0]), "reduce_scope", T.reinterpret(T.uint64(0), "handle")):
            T.evaluate(T.tvm_thread_allreduce(T.uint32(1), A[row, column], True, total[0], column, dtype="handle"))
        if column == 0:
            Out[2, row] = total[0]


def expect(np, rng):
    a = rng.integers(0, 1000, (8, 96), dtype=np.int32)
    return {"A": a}, {"Out": np.stack([a.max(1), np.bincount(a.ravel() % 8), a[:, :16].sum(1)]).astype(np.int32)}
