# what: a warpgroup that has given up its registers copies a tile in short turns
# arch: sm_90a
import tilelang.language as T


@T.prim_func
def relay(X: T.Tensor((148, 128), T.float32), Y: T.Tensor((148, 128), T.float32)):
    with T.Kernel(1, threads=256):
        tile = T.alloc_shared((148, 128), T.float32)
        T.copy(X, tile)
        if T.get_thread_binding() < 128:
            T.dec_max_nreg(24)
            for i, j in T.Parallel(148, 128):
                Y[i, j] = tile[147 - i, j] + 1


def expect(np, rng):
    x = rng.integers(0, 99, (148, 128)).astype(np.float32)
    return {"X": x}, {"Y": x[::-1] + 1}
