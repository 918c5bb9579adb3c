# what: where several blocks update one element of a tensor, every block's update counts
import tilelang.language as T

rows = T.dynamic("rows")


@T.prim_func
def main(X: T.Tensor((rows, 2, 32), "int32"), Out: T.Tensor((5,), "int32"), Columns: T.Tensor((2, 32), "int32")):
    with T.Kernel(rows, 2, threads=32) as (row, half):
        Out[0] += X[row, half, 0]
        if X[row, half, 1] > 0:
            Out[1] = Out[1] * 3
        total = T.alloc_var("int32")
        total = X[row, half, T.get_thread_binding()]
        for step in T.unroll(5):
            total += T.shfl_xor(total, 1 << step)
        Out[2] += total
        if row == 1:
            Out[3 + half] += 1
        for j in T.Parallel(32):
            Columns[half, j] += X[row, half, j]


def expect(np, rng):
    x = rng.integers(-5, 6, (7, 2, 32)).astype(np.int32)
    out = [1 + x[:, :, 0].sum(), 3 ** (x[:, :, 1] > 0).sum(), 1 + x.sum(), 2, 2]
    inputs = {"X": x, "Out": np.ones(5, np.int32), "Columns": np.zeros((2, 32), np.int32)}
    return inputs, {"Out": np.array(out, np.int32), "Columns": x.sum(0, dtype=np.int32)}
