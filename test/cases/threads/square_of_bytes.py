# what: the rows of a local 4 x 4 array of bytes are read in an order that depends on the thread
import tilelang.language as T


@T.prim_func
def turn(X: T.Tensor((4, 128), T.uint8), Y: T.Tensor((4, 128), T.uint8)):
    with T.Kernel(1, threads=32):
        t = T.get_thread_binding()
        square = T.alloc_local((4, 4), T.uint8)
        for r, c in T.grid(4, 4):
            square[c, r] = X[r, t * 4 + c]
        for r, c in T.grid(4, 4):
            Y[r, t * 4 + c] = square[(r + t // 8) % 4, c]


def expect(np, rng):
    x = rng.integers(0, 256, (4, 128)).astype(np.uint8)
    r, t, c = np.ogrid[:4, :32, :4]
    return {"X": x}, {"Y": x[c, t * 4 + (r + t // 8) % 4].reshape(4, 128)}
