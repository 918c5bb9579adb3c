# what: serial runs along rows of dynamic length get a wide variant, and loads go ahead of atomics on shared memory
import tilelang.language as T

length = T.dynamic("length")


@T.prim_func
def count(X: T.Tensor((2, length), T.int32), Sums: T.Tensor((32,), T.int32), Counts: T.Tensor((16,), T.int32)):
    with T.Kernel(1, threads=32):
        t = T.get_thread_binding()
        bins = T.alloc_shared((16,), T.int32)
        total = T.alloc_var(T.int32, init=0)
        T.clear(bins)
        for i in T.serial(4):
            total += X[0, t * 4 + i]
        Sums[t] = total
        for i in T.unroll(4):
            value = X[1, i * 32 + t]
            if value > 0:
                T.atomic_add(bins[value], 1)
        T.copy(bins, Counts)


def expect(np, rng):
    x = rng.integers(-3, 16, (2, 100)).astype(np.int32)
    counts = np.bincount(x[1][x[1] > 0], minlength=16).astype(np.int32)
    return {"X": x}, {"Sums": np.pad(x[0], (0, 28)).reshape(32, 4).sum(1, dtype=np.int32), "Counts": counts}
