# what: a pooling window is read under tests of its edges, and a tile is gathered under a block's own test
import tilelang.language as T


@T.prim_func
def pool(X: T.Tensor((9, 299), T.float16), Peak: T.Tensor((256,), T.float32), Moved: T.Tensor((8, 384), T.float16)):
    with T.Kernel(2, threads=128) as b:
        for i in T.Parallel(128):
            peak = T.alloc_var(T.float32, init=-99)
            for k in T.serial(5):
                at = (b * 128 + i) * 3 // 2 + k - 2
                if at >= 0 and at < 299:
                    peak = T.max(peak, T.float32(X[8, at]))
            Peak[b * 128 + i] = peak
        for r, j in T.Parallel(8, 192):
            if b == 0:
                Moved[r, j] = X[r, j + 1]
            else:
                Moved[r, 192 + j] = T.if_then_else(j < 100, X[r, 193 + j], T.float16(7))


def expect(np, rng):
    x = rng.integers(-50, 50, (9, 299)).astype(np.float16)
    peak = [x[8, max(i * 3 // 2 - 2, 0) : i * 3 // 2 + 3].max(initial=-99) for i in range(256)]
    moved = np.full((8, 384), 7, np.float16)
    moved[:, :292] = x[:8, 1:293]
    return {"X": x}, {"Peak": np.array(peak, np.float32), "Moved": moved}
