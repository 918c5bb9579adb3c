# what: two tensors made from one address are ordered as one tensor is
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((128,), "int32"), Y: T.Tensor((128,), "int32"), Out: T.Tensor((128,), "int32")):
    with T.Kernel(1, threads=128):
        view = T.make_tensor(T.reinterpret(T.address_of(Y[0]), T.int64), (128,), "int32")
        for i in T.Parallel(128):
            Y[i] = X[i]
        for i in T.Parallel(128):
            Out[i] = view[127 - i]


def expect(np, rng):
    x = rng.integers(1, 999, 128).astype(np.int32)
    return {"X": x}, {"Y": x, "Out": x[::-1].copy()}
