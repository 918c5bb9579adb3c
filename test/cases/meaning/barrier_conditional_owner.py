# what: from one run of a loop to the next, a label picks another iteration to update an element
import tilelang.language as T


@T.prim_func
def main(Labels: T.Tensor((3, 16), "int32"), X: T.Tensor((3, 16, 64), "float32"), Out: T.Tensor((2, 16), "float32")):
    with T.Kernel(1, threads=128):
        for run in T.serial(3):
            for i, j in T.Parallel(16, 64):
                if j == Labels[run, i]:
                    Out[0, i] += X[run, i, j]
        for run in T.serial(3):
            for i, j in T.Parallel(16, 64):
                if j == 20 * run:
                    Out[1, i] += X[run, i, j]


def expect(np, rng):
    labels = rng.integers(0, 64, (3, 16)).astype(np.int32)
    x = rng.integers(-9, 9, (3, 16, 64)).astype(np.float32)
    picked = np.take_along_axis(x, labels[..., None], 2).sum((0, 2))
    out = np.stack([picked, sum(x[run, :, 20 * run] for run in range(3))])
    return {"Labels": labels, "X": x, "Out": np.zeros((2, 16), np.float32)}, {"Out": out}
