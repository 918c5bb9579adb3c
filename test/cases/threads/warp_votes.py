# what: votes, shuffles, block-wide counts and the bit searches agree with their definitions
import tilelang.language as T


@T.prim_func
def votes(A: T.Tensor((64,), T.int32), Out: T.Tensor((8, 64), T.int64)):
    with T.Kernel(1, threads=64):
        me = T.get_thread_binding()
        value = A[me]
        odd = T.ballot_sync(value % 2 == 1)
        Out[0, me] = odd
        Out[1, me] = T.any_sync(value == 7) * 2 + T.all_sync(value < 7)
        Out[2, me] = T.match_any_sync(value)
        Out[3, me] = T.syncthreads_count(value > 3)
        Out[4, me] = T.__ffs(T.uint32(odd))
        Out[5, me] = T.__fns(T.uint32(odd), 0, 3)
        Out[6, me] = T.shfl_up(value, 1, width=8)
        Out[7, me] = T.warp_reduce_max(value * T.get_lane_idx())


def expect(np, rng):
    a = np.concatenate([rng.integers(0, 7, 32), rng.integers(0, 8, 32)]).astype(np.int32)
    out = np.zeros((8, 64), np.int64)
    for me in range(64):
        warp = a[me // 32 * 32 :][:32]
        odd = np.flatnonzero(warp % 2)
        alike = np.flatnonzero(warp == a[me])
        out[:4, me] = (1 << odd).sum(), (warp == 7).any() * 2 + (warp < 7).all(), (1 << alike).sum(), (a > 3).sum()
        out[4:, me] = odd[0] + 1, odd[2], a[me - (me % 8 > 0)], (warp * np.arange(32)).max()
    return {"A": a}, {"Out": out}
