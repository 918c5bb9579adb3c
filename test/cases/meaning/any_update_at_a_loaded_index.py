# what: updates at loaded indices all count, though no atomic instruction computes them
import tilelang.language as T


@T.prim_func
def main(Labels: T.Tensor((100,), "int32"), X: T.Tensor((100, 8), "float32"), Counts: T.Tensor((5, 8), "int32"),
         Bytes: T.Tensor((2, 8), "uint8"), Halves: T.Tensor((8, 8), "float16"), Taken: T.Tensor((8, 100), "int32")):
    with T.Kernel(1, threads=64):
        t = T.get_thread_binding()
        counts, narrow = T.alloc_shared((5, 8), "int32"), T.alloc_shared((8,), "uint8")
        T.fill(counts, 1)
        T.clear(narrow)
        for i in T.Parallel(100):
            place = counts[0, Labels[i]]
            counts[0, Labels[i]] = place + 1
            Taken[Labels[i], place] = 1
        for i in T.Parallel(100):
            if counts[1, Labels[i]] < i:
                counts[1, Labels[i]] = i
        counts[2, Labels[t]] *= 3
        if t < 50:
            label = Labels[t]
            old = counts[3, label]
            doubled = 2 * old
            counts[3, Labels[t]] = doubled + 1
        for i in T.Parallel(100):
            held = T.alloc_var("int32")
            held = counts[4, Labels[i]]
            counts[4, Labels[i]] = held + 2
        for i in T.Parallel(100):
            narrow[Labels[i]] += 1
        Bytes[1, Labels[t]] += 2
        for i, j in T.Parallel(100, 8):
            Halves[Labels[i] - 1, j] = T.cast(T.cast(Halves[Labels[i] - 1, j], "float32") + X[i, j], "float16")
        T.copy(counts, Counts)
        T.copy(narrow, Bytes[0, :])


def expect(np, rng):
    labels, x = rng.integers(0, 8, 100).astype(np.int32), rng.integers(-9, 9, (100, 8)).astype(np.float32)
    seen = [np.bincount(labels[:count], minlength=8) for count in (100, 64, 50)]
    latest = [max(1, *np.flatnonzero(labels == label)) for label in range(8)]
    counts = np.array([1 + seen[0], latest, 3 ** seen[1], 2 ** (seen[2] + 1) - 1, 1 + 2 * seen[0]]).astype(np.int32)
    halves = np.zeros((9, 8), np.float16)
    np.add.at(halves, labels, x)
    taken = ((np.arange(100) >= 1) & (np.arange(100) <= seen[0][:, None])).astype(np.int32)
    narrow = np.array([seen[0], 2 * seen[1]], np.uint8)
    return ({"Labels": labels, "X": x, "Bytes": 0 * narrow, "Halves": 0 * halves[1:], "Taken": 0 * taken},
            {"Counts": counts, "Bytes": narrow, "Halves": halves[1:], "Taken": taken})
