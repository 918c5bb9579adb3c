# what: loops that are unrolled in turns, or cut short by their test, run each iteration once
import tilelang.language as T


@T.prim_func
def sums(X: T.Tensor((32, 1003), T.int32), Count: T.Tensor((32,), T.int32), Out: T.Tensor((32, 3), T.int32)):
    with T.Kernel(1, threads=32):
        t = T.get_thread_binding()
        hashes = T.alloc_local((3,), T.int32)
        T.clear(hashes)
        for k in T.serial(1003):
            hashes[0] = (hashes[0] * 3 + X[t, k]) % 1009
        for k in T.serial(Count[t]):
            hashes[1] = (hashes[1] * 3 + X[t, k]) % 1009
        end = Count[t]
        for k in T.serial(40):
            if t + k <= end:
                hashes[2] += X[t, k]
        T.copy(hashes, Out[t, :])


def expect(np, rng):
    x, count = rng.integers(0, 99, (32, 1003)).astype(np.int32), (np.arange(32) * 3 - 4).astype(np.int32)
    out = np.zeros((32, 3), np.int32)
    for t in range(32):
        for column, length in enumerate([1003, count[t]]):
            for k in range(length):
                out[t, column] = (out[t, column] * 3 + x[t, k]) % 1009
        out[t, 2] = x[t, : np.clip(count[t] - t + 1, 0, 40)].sum()
    return {"X": x, "Count": count}, {"Out": out}
