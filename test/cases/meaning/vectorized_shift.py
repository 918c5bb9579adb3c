# what: each statement of T.vectorized reads all its lanes before it writes any
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((4, 32, 16), "float32"), Sums: T.Tensor((32,), "float32"), shift: T.int32):
    with T.Kernel(1, threads=32):
        t = T.get_thread_binding()
        row = T.alloc_local((5,), "float32")
        total = T.alloc_var("float32")
        for j in T.vectorized(4):
            X[0, t, j + 1] = X[0, t, j]
        for j in T.vectorized(8):
            value = X[1, t, j]
            if value > 0:
                X[1, t, j + shift] = value
        for j in T.vectorized(4):
            X[2, t, j] = j
            X[2, t, j + 8] = X[2, t, 3 - j]
        for j in T.vectorized(4):
            row[j] = X[3, t, j]
            total += X[3, t, j]
        for j in T.vectorized(4):
            row[j + 1] = row[j]
        for j in T.serial(5):
            X[3, t, j] = row[j]
        Sums[t] = total


def expect(np, rng):
    x = rng.integers(-9, 9, (4, 32, 16)).astype(np.float32)
    y = x.copy()
    y[0, :, 1:5] = x[0, :, :4]
    y[1, :, 2:10] = np.where(x[1, :, :8] > 0, x[1, :, :8], x[1, :, 2:10])
    y[2, :, :4], y[2, :, 8:12] = np.arange(4), np.arange(4)[::-1]
    y[3, :, 1:5] = x[3, :, :4]
    return {"X": x, "shift": 2}, {"X": y, "Sums": x[3, :, :4].sum(1)}
