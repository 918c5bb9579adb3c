# what: a warp with no barriers of its own may stand between one that waits and one that signals
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((96,), T.int32), B: T.Tensor((2, 32), T.int32)):
    with T.Kernel(1, threads=96):
        given, handed = T.alloc_shared((96,), T.int32), T.alloc_shared((32,), T.int32)
        ready = T.alloc_barrier(32)
        warp = T.get_warp_idx()
        T.copy(A, given)
        if warp == 0:
            T.mbarrier_wait_parity(ready, 0)
            T.copy(handed, B[0, :])
        if warp == 1:
            T.copy(given[0:32], B[1, :])
        if warp == 2:
            T.fill(handed, 7)
            T.mbarrier_arrive(ready)


def expect(np, rng):
    a = rng.integers(0, 99, 96).astype(np.int32)
    return {"A": a}, {"B": np.stack([a[:32] * 0 + 7, a[:32]])}
