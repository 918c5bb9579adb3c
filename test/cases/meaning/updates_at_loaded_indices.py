# what: updates all count where only the data can tell whether they meet
import tilelang.language as T


@T.prim_func
def main(Labels: T.Tensor((200,), "int32"), X: T.Tensor((200, 8), "float32"), Counts: T.Tensor((4, 8), "int32"),
         Sums: T.Tensor((8, 8), "float32"), n: T.int32):
    with T.Kernel(1, threads=64):
        t = T.get_thread_binding()
        counts = T.alloc_shared((4, 8), "int32")
        T.clear(counts)
        for i in T.Parallel(200):
            counts[0, Labels[i]] += 1
        for i in T.Parallel(200):
            counts[1, i % n] -= Labels[i]
        for i in T.serial(t, 200, 64):
            label = Labels[i]
            counts[2, label] = T.max(i, counts[2, label])
        if Labels[t] > 2:
            counts[3, Labels[t + 1]] += 2
        for i, j in T.Parallel(200, 8):
            Sums[Labels[i], j] += X[i, j]
        T.copy(counts, Counts)


def expect(np, rng):
    labels, x = rng.integers(0, 8, 200).astype(np.int32), rng.integers(-9, 9, (200, 8)).astype(np.float32)
    counts, sums = np.zeros((4, 8), np.int32), np.zeros((8, 8), np.float32)
    np.add.at(counts[0], labels, 1)
    np.add.at(counts[1], np.arange(200) % 7, -labels)
    np.maximum.at(counts[2], labels, np.arange(200))
    np.add.at(counts[3], labels[1:65], 2 * (labels[:64] > 2))
    np.add.at(sums, labels, x)
    return {"Labels": labels, "X": x, "Sums": 0 * sums, "n": 7}, {"Counts": counts, "Sums": sums}
