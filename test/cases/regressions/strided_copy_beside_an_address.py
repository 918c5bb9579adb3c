# what: taking an address lets tensors overlap; a copy with no safe order then asks that its two do not
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((4, 8), "int32"), Y: T.StridedTensor((4, 8), (1, 4), "int32"), Width: T.Tensor((1,), "int32")):
    with T.Kernel(1, threads=32):
        widths = T.make_tensor(T.reinterpret(T.address_of(Width[0]), T.int64), (1,), "int32")
        width = widths[0]
        T.copy(X[0:4, 0:width], Y[0:4, 0:width])


def expect(np, rng):
    x, y = rng.integers(1, 99, (4, 8)).astype(np.int32), np.zeros((4, 8), np.int32)
    return {"X": x, "Y": y, "Width": np.array([5], np.int32)}, {"Y": np.where(np.arange(8) < 5, x, y)}
