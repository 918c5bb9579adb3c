# what: A tile of 4-bit elements moves onto itself by an odd distance.
import tilelang.language as T


@T.prim_func
def shift(A: T.Tensor((512,), "int8"), B: T.Tensor((512,), "int8")):
    with T.Kernel(1, threads=32):
        tile = T.alloc_shared((512,), "int4")
        T.copy(A, tile)
        T.copy(tile[0:500], tile[3:503])
        T.copy(tile, B)


def expect(np, rng):
    a = rng.integers(-8, 8, 512).astype(np.int8)
    return {"A": a}, {"B": np.concatenate([a[:3], a[:500], a[503:]])}
