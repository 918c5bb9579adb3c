# what: Positional arguments of other releases: nan_propagate where batch now stands, a partial mask first in a shuffle.
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((4, 32), T.float16), Peaks: T.Tensor((3, 4), T.float16), Lanes: T.Tensor((16,), T.int32)):
    with T.Kernel(1, threads=32):
        a = T.alloc_fragment((4, 32), T.float16)
        peaks = T.alloc_fragment((4,), T.float16)
        T.copy(A, a)
        T.reduce_max(a, peaks, 1, True, True)
        T.copy(peaks, Peaks[0, :])
        T.reduce_max(a, peaks, 1, True, 2)
        T.copy(peaks, Peaks[1, :])
        T.reduce(a, peaks, "max", 1, True, 1, {"nan_propagate": True})
        T.copy(peaks, Peaks[2, :])
        lane = T.get_thread_binding()
        if lane < 16:
            Lanes[lane] = T.shfl_sync(0xFFFF, lane * 3, 2)


def expect(np, rng):
    a = rng.integers(-9, 10, (4, 32)).astype(np.float16)
    a[1, 5] = np.nan
    return {"A": a}, {"Peaks": np.stack([a.max(1), np.nanmax(a, 1), a.max(1)]), "Lanes": np.full(16, 6, np.int32)}
