# what: a thread's update at a loaded index counts even where it is made only if it beats the old value
import tilelang.language as T


@T.prim_func
def main(Label: T.Tensor((128,), "int32"), X: T.Tensor((128,), "float32"), Best: T.Tensor((4,), "float32"),
         First: T.Tensor((4,), "int32")):
    with T.Kernel(1, threads=128):
        t = T.get_thread_binding()
        if Label[t] >= 0 and Best[Label[t]] < X[t]:
            Best[Label[t]] = X[t]
        label = Label[t]
        if label >= 0:
            if t < First[label]:
                First[label] = t


def expect(np, rng):
    label, x = rng.integers(-1, 4, 128).astype(np.int32), rng.standard_normal(128).astype(np.float32)
    return ({"Label": label, "X": x, "Best": np.full(4, -9, np.float32), "First": np.full(4, 999, np.int32)},
            {"Best": np.float32([x[label == each].max() for each in range(4)]),
             "First": np.int32([np.argmax(label == each) for each in range(4)])})
