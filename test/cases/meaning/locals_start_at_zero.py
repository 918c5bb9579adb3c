# what: Locals and fragments start at zero each time that their allocation is reached, in registers or not.
import tilelang.language as T


@T.prim_func
def count(Bins: T.Tensor((3, 64, 5), "int32"), Counts: T.Tensor((3, 64, 40), "int32"), Rest: T.Tensor((3, 64, 4), "float32")):
    with T.Kernel(1, threads=64):
        tx = T.get_thread_binding()
        for step in T.serial(3):
            counts = T.alloc_local((40,), "int32")
            flags = T.alloc_local((1501,), "uint8")
            halves = T.alloc_local((2,), "float16")
            sums = T.alloc_fragment((64,), "float32")
            for k in T.serial(5):
                counts[Bins[step, tx, k]] += 1
                flags[Bins[step, tx, k] * 38] = 1
            for k in T.serial(40):
                Counts[step, tx, k] = counts[k]
            if step == 0:
                halves[1] = 7
            Rest[step, tx, 0] = halves[0]
            Rest[step, tx, 1] = halves[1]
            Rest[step, tx, 2] = flags[tx % 40 * 38]
            for i in T.Parallel(64):
                sums[i] += i + step
                Rest[step, i, 3] = sums[i]


def expect(np, rng):
    bins = rng.integers(0, 40, (3, 64, 5), dtype=np.int32)
    counts = (bins[..., None] == np.arange(40)).sum(axis=2).astype(np.int32)
    threads = np.arange(64)
    rest = np.zeros((3, 64, 4), np.float32)
    rest[0, :, 1] = 7
    rest[..., 2] = counts[:, threads, threads % 40] > 0
    rest[..., 3] = threads + np.arange(3)[:, None]
    return {"Bins": bins}, {"Counts": counts, "Rest": rest}
