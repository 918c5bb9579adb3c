# what: a gather whose table and whose rows may both be out of range, and a table that changes between two uses
import tilelang.language as T

n = T.dynamic("n")


@T.prim_func
def main(X: T.Tensor((n, 256), T.float16), Rows: T.Tensor((n,), T.int32), Y: T.Tensor((64, 256), T.float16),
         Next: T.Tensor((128,), T.int32), Twice: T.Tensor((2, 128), T.int32)):
    with T.Kernel(1, threads=128):
        tile = T.alloc_shared((16, 256), T.float16)
        for k in T.Pipelined(4, num_stages=2):
            for i, j in T.Parallel(16, 256):
                tile[i, j] = X[Rows[k * 16 + i], j]
            T.copy(tile, Y[k * 16, 0])
    with T.Kernel(1, threads=128):
        t = T.get_thread_binding()
        Twice[0, Next[t]] = t
        Next[t] = 127 - t
        Twice[1, Next[t]] = t


def expect(np, rng):
    x, rows = rng.integers(-9, 9, (50, 256)).astype(np.float16), rng.integers(0, 60, 50).astype(np.int32)
    y = np.vstack([x, np.zeros((10, 256), np.float16)])[np.append(rows, [0] * 14)]
    order = np.arange(128, dtype=np.int32)
    return {"X": x, "Rows": rows, "Next": order}, {"Y": y, "Next": order[::-1], "Twice": np.stack([order, order[::-1]])}
