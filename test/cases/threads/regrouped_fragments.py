# what: loops that reshape a fragment, take its elements in pairs or mix its rows all find them in registers
# args: --limit max_shared_memory_per_block=0
import tilelang.language as T


@T.prim_func
def regroup(A: T.Tensor((4, 256), T.int32), Largest: T.Tensor((4, 8), T.int32), B: T.Tensor((2, 4, 256), T.int32)):
    with T.Kernel(1, threads=128):
        rows = T.alloc_fragment((4, 256), T.int32)
        largest = T.alloc_fragment((4, 8), T.int32)
        T.copy(A, rows)
        T.reduce_max(T.reshape(rows, (4, 8, 32)), largest)
        T.copy(largest, Largest)
        for i, j in T.Parallel(4, 128):
            rows[i, 2 * j], rows[i, 2 * j + 1] = rows[i, 2 * j + 1], rows[i, 2 * j]
        T.copy(rows, B[0, :, :])
    with T.Kernel(1, threads=256):
        rows, mixed = T.alloc_fragment((4, 256), T.int32), T.alloc_fragment((4, 256), T.int32)
        T.copy(A, rows)
        for i, j in T.Parallel(4, 256):
            mixed[i, j] = 0
            for other in T.serial(4):
                mixed[i, j] += rows[other, j] * (i + other)
        T.copy(mixed, B[1, :, :])


def expect(np, rng):
    a = rng.integers(0, 999, (4, 256), dtype=np.int32)
    weights = np.add.outer(np.arange(4), np.arange(4)).astype(np.int32)
    return {"A": a}, {"Largest": a.reshape(4, 8, 32).max(2), "B": np.stack([a[:, np.arange(256) ^ 1], weights @ a])}
