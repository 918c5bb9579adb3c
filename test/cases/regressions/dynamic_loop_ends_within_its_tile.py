# what: iterations that would store past a shared tile do not exist, so they collide with none
import tilelang.language as T


@T.prim_func
def double(A: T.Tensor((8,), T.int32), n: T.int32):
    with T.Kernel(1, threads=32):
        tile = T.alloc_shared((8,), T.int32)
        rows = T.reshape(tile, (2, 4))
        T.copy(A, tile)
        for i in T.Parallel(n):
            tile[i] = rows[i // 4 % 2, i % 4] * 2
        T.copy(tile, A)


def expect(np, rng):
    a = np.arange(8, dtype=np.int32)
    return {"A": a, "n": 6}, {"A": np.where(a < 6, 2 * a, a)}
