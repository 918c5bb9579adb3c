# what: sums and maxima whose parts lie in up to 32 warps, with few lines or many
import tilelang.language as T


@T.macro
def reduce(X, Columns, Rows, index, threads, height):
    with T.Kernel(1, threads=threads):
        x = T.alloc_fragment((height, 100), T.int32)
        long = T.alloc_fragment((2, 2 * threads), T.int32)
        columns = T.alloc_fragment((100,), T.int32)
        rows = T.alloc_fragment((2,), T.int32)
        T.copy(X[:height, :100], x)
        T.reduce_sum(x, columns, dim=0)
        T.copy(columns, Columns[index, :])
        T.copy(X[:2, : 2 * threads], long)
        T.reduce_max(long, rows, dim=1)
        T.copy(rows, Rows[index, :])


@T.prim_func
def main(X: T.Tensor((64, 2048), T.int32), Columns: T.Tensor((3, 100), T.int32), Rows: T.Tensor((3, 2), T.int32)):
    reduce(X, Columns, Rows, 0, 1024, 64)
    reduce(X, Columns, Rows, 1, 640, 60)
    reduce(X, Columns, Rows, 2, 352, 33)


def expect(np, rng):
    x = rng.integers(-9999, 9999, (64, 2048)).astype(np.int32)
    columns = np.stack([x[:height, :100].sum(0, dtype=np.int32) for height in (64, 60, 33)])
    return {"X": x}, {"Columns": columns, "Rows": np.stack([x[:2, : 2 * n].max(1) for n in (1024, 640, 352)])}
