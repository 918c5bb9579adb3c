# what: lanes 4 to 15 of the second warp share a copy, a reduction and their barriers
import tilelang.language as T


@T.prim_func
def totals(A: T.Tensor((3, 40), T.int32), B: T.Tensor((3,), T.int32)):
    with T.Kernel(1, threads=64):
        tile = T.alloc_shared((3, 40), T.int32)
        sums = T.alloc_fragment((3,), T.int32)
        if 36 <= T.get_thread_binding() < 48:
            T.copy(A, tile)
            T.cumsum(tile, dim=1)
            T.reduce_sum(tile, sums)
            T.copy(sums, B)


def expect(np, rng):
    a = rng.integers(0, 99, (3, 40), dtype=np.int32)
    return {"A": a}, {"B": a.cumsum(1).sum(1).astype(np.int32)}
