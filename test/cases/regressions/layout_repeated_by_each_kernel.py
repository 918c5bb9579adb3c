# what: a global tensor's layout applies once, though two kernels annotate it
import tilelang.language as T

Square = T.Tensor((8, 8), T.int32)


@T.prim_func
def turn(A: Square, Turned: Square):
    with T.Kernel(1):
        T.annotate_layout({Turned: T.Layout((8, 8), lambda i, j: [j, i])})
        T.copy(A, Turned)
    with T.Kernel(1):
        T.annotate_layout({Turned: T.Layout((8, 8), lambda i, j: [j, i])})
        for i, j in T.Parallel(8, 8):
            Turned[i, j] += j


def expect(np, rng):
    a = rng.integers(0, 99, (8, 8), dtype=np.int32)
    return {"A": a}, {"Turned": (a + np.arange(8, dtype=np.int32)).T.copy()}
