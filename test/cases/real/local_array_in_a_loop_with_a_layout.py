# what: where the author says which thread runs an iteration, the loop's variables may index that thread's array
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((8, 32), "float32"), Out: T.Tensor((8, 32), "float32")):
    with T.Kernel(1, threads=32):
        columns = T.Fragment((8, 32), forward_fn=lambda i, j: (j, i))
        own = T.alloc_local((8,), "float32")
        for i, j in T.Parallel(8, 32, loop_layout=columns):
            own[i] = X[i, j]
        for i in T.serial(1, 8):
            own[i] += own[i - 1]
        for i, j in T.Parallel(8, 32, loop_layout=columns):
            Out[i, j] = own[7 - i]


def expect(np, rng):
    x = rng.integers(1, 99, (8, 32)).astype(np.float32)
    return {"X": x}, {"Out": x.cumsum(0)[::-1]}
