# what: a store to a fragment just before a break lasts, though the branch reads another thread's element
import tilelang.language as T


@T.prim_func
def mark(A: T.Tensor((256,), T.int32), Out: T.Tensor((256,), T.int32)):
    with T.Kernel(1, threads=128):
        tile = T.alloc_fragment((256,), T.int32)
        T.copy(A, tile)
        for step in T.serial(5):
            for i in T.Parallel(256):
                tile[i] += 1
            if tile[77] == 79:
                tile[3] = -1
                break
        T.copy(tile, Out)


def expect(np, rng):
    a = np.arange(256, dtype=np.int32)
    return {"A": a}, {"Out": np.where(a == 3, -1, a + 2)}
