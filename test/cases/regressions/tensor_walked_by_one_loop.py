# what: a parallel loop that runs again, and scalar code after it, see what other threads stored to a tensor
import tilelang.language as T


@T.prim_func
def walk(Sums: T.Tensor((131,), T.int32), Rows: T.Tensor((4, 129), T.int32), Last: T.Tensor((128,), T.int32)):
    with T.Kernel(1, threads=128):
        for k in range(4):
            for i in T.Parallel(128):
                Sums[i + k] += 1
        for k in range(3):
            for i in T.Parallel(128):
                Rows[k + 1, i] = Rows[k, i + 1]
        Last[T.get_thread_binding()] = Rows[3, 5]


def expect(np, rng):
    sums, rows = np.zeros(131, np.int32), rng.integers(0, 99, (4, 129)).astype(np.int32)
    after = rows.copy()
    for k in range(3):
        after[k + 1, :128] = after[k, 1:]
    counts = np.convolve(np.ones(128), np.ones(4)).astype(np.int32)
    return {"Sums": sums, "Rows": rows}, {"Sums": counts, "Rows": after, "Last": np.full(128, after[3, 5])}
