# what: A copy between two tensors that are made from one address reads all of its source first.
import tilelang.language as T


@T.prim_func
def shift(A: T.Tensor((2048,), "int32")):
    with T.Kernel(1, threads=32):
        start = T.reinterpret(T.address_of(A[0]), "int64")
        T.copy(T.make_tensor(start, (1500,), "int32"), T.make_tensor(start + 16, (1500,), "int32"))


def expect(np, rng):
    a = np.arange(2048, dtype=np.int32)
    return {"A": a}, {"A": np.concatenate([a[:4], a[:1500], a[1504:]])}
