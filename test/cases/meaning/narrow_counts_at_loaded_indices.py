# what: updates of 16-bit integers at loaded indices all count, though their arithmetic is in int32
import tilelang.language as T


@T.prim_func
def main(Labels: T.Tensor((256,), "int32"), X: T.Tensor((256,), "int16"), Counts: T.Tensor((8,), "uint16"),
         Debts: T.Tensor((8,), "int16"), Most: T.Tensor((8,), "int16")):
    with T.Kernel(1, threads=128):
        for i in T.Parallel(256):
            Counts[Labels[i]] += 1
            Debts[Labels[i]] -= X[i]
            Most[Labels[i]] = T.max(Most[Labels[i]], X[i])


def expect(np, rng):
    labels = rng.integers(0, 8, 256, np.int32)
    x = rng.integers(-30000, 30000, 256, np.int16)
    counts, debts, most = np.zeros(8, np.uint16), np.zeros(8, np.int16), np.zeros(8, np.int16)
    inputs = {"Labels": labels, "X": x, "Counts": counts.copy(), "Debts": debts.copy(), "Most": most.copy()}
    np.add.at(counts, labels, 1)
    np.subtract.at(debts, labels, x)
    np.maximum.at(most, labels, x)
    return inputs, {"Counts": counts, "Debts": debts, "Most": most}
