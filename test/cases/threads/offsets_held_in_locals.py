# what: tiles go to columns that locals hold: one stays a multiple of 64, and one does not
import tilelang.language as T


@T.prim_func
def place(X: T.Tensor((8, 64), T.float16), Flip: T.Tensor((1,), T.int32), Y: T.Tensor((2, 8, 512), T.float16)):
    with T.Kernel(1, threads=32):
        even = T.alloc_var(T.int32)
        odd = T.alloc_var(T.int32)
        T.fill(Y, 0)
        T.sync_threads()
        if Flip[0] > 0:
            even = 128
        for _ in T.serial(Flip[0]):
            T.copy(X, Y[0, 0:8, even : even + 64])
            T.copy(X, Y[1, 0:8, odd : odd + 64])
            odd = even + 1
            even += 64


def expect(np, rng):
    x, y = rng.integers(1, 99, (8, 64)).astype(np.float16), np.zeros((2, 8, 512), np.float16)
    for even, odd in [(128, 0), (192, 129), (256, 193)]:
        y[0, :, even : even + 64] = y[1, :, odd : odd + 64] = x
    return {"X": x, "Flip": np.array([3], np.int32)}, {"Y": y}
