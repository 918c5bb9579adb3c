# what: of copies to one place whose widths are known only at run time, the later wins
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((4, 8, 50), "float32"), Widths: T.Tensor((4,), "int32"), Out: T.Tensor((8, 50), "float32")):
    with T.Kernel(1, threads=128):
        for run in T.serial(4):
            width = Widths[run]
            T.copy(X[run, 0:8, 0:width], Out[0:8, 0:width])


def expect(np, rng):
    x = rng.integers(-9, 9, (4, 8, 50)).astype(np.float32)
    widths = np.array([50, 37, 13, 7], np.int32)
    out = x[0].copy()
    for run, width in enumerate(widths):
        out[:, :width] = x[run, :, :width]
    return {"X": x, "Widths": widths}, {"Out": out}
