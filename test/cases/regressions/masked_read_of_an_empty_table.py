# what: a load at `i % n` that a mask skips is not made ahead of it, where the tensor has n = 0 rows
import tilelang.language as T

n = T.dynamic("n")


@T.prim_func
def main(X: T.Tensor((4, 1024), "int32"), Table: T.Tensor((n,), "int32"), Rows: T.Tensor((n, 1024), "int32"),
         Y: T.Tensor((4, 1024), "int32")):
    with T.Kernel(4, threads=128) as row:
        for i in T.Parallel(1024):
            Y[row, i] = X[row, i] + T.if_then_else(X[row, i] > 5, Table[row % n] + Rows[row % n, i], 0)


def expect(np, rng):
    x = rng.integers(0, 5, (4, 1024), np.int32)
    return {"X": x, "Table": np.zeros(0, np.int32), "Rows": np.zeros((0, 1024), np.int32)}, {"Y": x}
