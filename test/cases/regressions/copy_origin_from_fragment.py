# what: a copy's origin and a while's condition read fragment elements that one thread holds
import tilelang.language as T


@T.prim_func
def gather(Rows: T.Tensor((256,), T.int32), A: T.Tensor((8, 64), T.float32), Out: T.Tensor((3, 64), T.float32)):
    with T.Kernel(1, threads=128):
        rows = T.alloc_fragment((256,), T.int32)
        line = T.alloc_shared((64,), T.float32)
        T.copy(Rows, rows)
        while rows[200] < 3:
            T.copy(A[rows[77], 0], line)
            T.copy(line, Out[rows[200], 0])
            for i in T.Parallel(256):
                rows[i] += 1


def expect(np, rng):
    rows, a = np.full(256, 7, np.int32), rng.random((8, 64), dtype=np.float32)
    rows[200], rows[77] = 0, 2
    return {"Rows": rows, "A": a}, {"Out": a[2:5]}
