# what: reducers that are made under a device `if` and in a loop of run-time length leave later ones usable
# arch: sm_90a
import tilelang.language as T


@T.macro
def add_row(A, B, row):
    total = T.alloc_reducer((1,), T.int32, replication="all")
    T.clear(total)
    for i in T.Parallel(64):
        total[0] += A[row, i]
    T.finalize_reducer(total)
    B[row] = total[0]


@T.prim_func
def main(A: T.Tensor((4, 64), T.int32), B: T.Tensor((4,), T.int32), n: T.int32):
    with T.Kernel(1, threads=64):
        if n > 0:
            add_row(A, B, 2)
        for row in T.serial(n):
            add_row(A, B, row)
        add_row(A, B, 3)


def expect(np, rng):
    a = rng.integers(0, 9, (4, 64)).astype(np.int32)
    return {"A": a, "n": 2}, {"B": a.sum(1).astype(np.int32)}
