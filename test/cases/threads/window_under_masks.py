# what: a 3 x 3 x 3 window under bounds tests, a mask of several terms, and a column that is gathered by too many threads
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((6, 6, 8), T.float32), Peak: T.Tensor((6, 6, 8), T.float32), Band: T.Tensor((64, 4), T.float32),
         Column: T.Tensor((64, 4), T.float32), low: T.int32, high: T.int32):
    with T.Kernel(3, threads=96) as block:
        at = block * 96 + T.get_thread_binding()
        peak = T.alloc_var(T.float32, init=-1000.0)
        for d in T.serial(3):
            for h in T.serial(3):
                for w in T.serial(3):
                    z, y, x = at // 48 + d - 1, at // 8 % 6 + h - 1, at % 8 + w - 1
                    if z >= 0 and z < 6 and y >= 0 and y < 6 and x >= 0 and x < 8:
                        peak = T.max(peak, X[z, y, x])
        Peak[at // 48, at // 8 % 6, at % 8] = peak
    with T.Kernel(1, threads=256):
        row, column = T.get_thread_binding() // 4, T.get_thread_binding() % 4
        Band[row, column] = T.if_then_else(row < low or row + column > high or column == low, -7.0, 3.0)
    with T.Kernel(4, threads=256) as index:
        for i in T.Parallel(64):
            Column[i, index] = Band[i, index] + 1


def expect(np, rng):
    x = rng.integers(-99, 99, (6, 6, 8)).astype(np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, 1, constant_values=-1000), (3, 3, 3))
    row, column = np.indices((64, 4))
    band = np.where((row < 2) | (row + column > 40) | (column == 2), -7, 3).astype(np.float32)
    return {"X": x, "low": 2, "high": 40}, {"Peak": windows.max((3, 4, 5)), "Band": band, "Column": band + 1}
