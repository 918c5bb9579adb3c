# what: an origin or an extent is read once, though the statement overwrites it
import tilelang.language as T


@T.prim_func
def chase(A: T.Tensor((1024,), T.int32), Out: T.Tensor((3, 256), T.int32)):
    with T.Kernel(1, threads=64):
        s = T.alloc_shared((256,), T.int32)
        f = T.alloc_fragment((256,), T.int32)
        T.fill(s, 8)
        T.fill(f, 16)
        T.copy(A[s[0]], s)
        T.copy(A[f[0]], f)
        T.copy(s, Out[0, :])
        T.copy(f, Out[1, :])
        T.fill(s, 200)
        for i in T.Parallel(T.min(s[0], 256)):
            s[i] = 0
        T.copy(s, Out[2, :])


def expect(np, rng):
    a = rng.integers(0, 700, 1024).astype(np.int32)
    return {"A": a}, {"Out": np.stack([a[8:264], a[16:272], np.where(np.arange(256) < 200, 0, 200)]).astype(np.int32)}
