# what: a barrier in T.Parallel holds back every iteration, and values named before it last past it
import tilelang.language as T


@T.prim_func
def reverse(A: T.Tensor((100,), T.int32), B: T.Tensor((100,), T.int32)):
    with T.Kernel(1, threads=64):
        tile = T.alloc_shared((100,), T.int32)
        T.copy(A, tile)
        for i in T.Parallel(100):
            mirror = 99 - i
            other = tile[mirror]
            T.sync_threads()
            tile[i] = other * 2
            T.sync_threads()
            B[i] = tile[mirror] + other


def expect(np, rng):
    a = rng.integers(0, 99, 100, dtype=np.int32)
    return {"A": a}, {"B": a * 2 + a[::-1]}
